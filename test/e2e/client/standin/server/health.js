#!/bin/node
// The image's mc-health: it succeeds if the game answers a status ping. It loads no library, as probes run it often.
const net = require('net')
const { isTrue } = require('../shared/env')
const { localHeader } = require('../shared/proxyheader')

const { SERVER_HOST = '127.0.0.1', SERVER_PORT = '25565', USES_PROXY_PROTOCOL, DISABLE_HEALTHCHECK } = process.env
if (isTrue(DISABLE_HEALTHCHECK)) process.exit(0)

// A handshake for the status, with protocol 47 and no host name, and then the request.
const request = Buffer.from([6, 0, 47, 0, 0, 0, 1, 1, 0])
const socket = net.connect(Number(SERVER_PORT), SERVER_HOST)
socket.write(isTrue(USES_PROXY_PROTOCOL) ? Buffer.concat([localHeader, request]) : request)
socket.on('data', (answer) => answer.includes('"players"') && process.exit(0))
socket.on('error', (error) => console.log(error.message))
socket.on('close', () => process.exit(1))

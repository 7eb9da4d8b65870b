// A proxy's connections to the servers behind it.
const net = require('net')
const { once } = require('events')
const { Connection } = require('./connection')
const { reasonOf } = require('./text')

// Kicked has a server's own reason as its message.
class Kicked extends Error {}
// Unreachable is a connection that never opened.
class Unreachable extends Error {}

const intents = { status: 1, login: 2, transfer: 3 }

// parseAddress reads HOST or HOST:PORT.
function parseAddress (text) {
  const parts = /^(?:\[([0-9a-f:]+)]|([a-z0-9.-]+))(?::(\d+))?$/i.exec(text)
  const port = Number(parts?.[3] ?? 25565)
  if (!parts || port > 65535) throw new Error(`Invalid hostname/IP ${text}`)
  return { host: parts[1] ?? parts[2], port }
}

const sameAddress = (a, b) => a.host === b.host && a.port === b.port

async function dial ({ host, port }, { connectTimeout, readTimeout }) {
  const socket = net.connect(port, host)
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(connectTimeout) })
  } catch (error) {
    socket.destroy()
    throw new Unreachable(error.message)
  }
  return new Connection(socket, { isServer: false, readTimeout })
}

// ping returns a server's status, or undefined if it gives none.
async function ping (server, protocolVersion, timeouts) {
  let backend
  try {
    backend = await dial(server, timeouts)
    backend.write('set_protocol', { protocolVersion, serverHost: server.host, serverPort: server.port, nextState: intents.status })
    backend.enter('status')
    backend.write('ping_start')
    return JSON.parse((await backend.expect('server_info')).response)
  } catch {
    return undefined
  } finally {
    backend?.close()
  }
}

// logIn takes a player through a backend's login. The player hears nothing of it, however long it takes.
async function logIn (backend, player, forwarding) {
  backend.write('set_protocol', { ...player.handshake, serverHost: forwarding.host, nextState: intents.login })
  backend.enter('login')
  backend.write('login_start', { username: player.name, playerUUID: player.uuid })
  let forwarded = false
  for (;;) {
    const packet = await backend.read()
    switch (packet.name) {
      case 'compress':
        backend.compressionThreshold = packet.fields().threshold
        break
      case 'login_plugin_request': {
        const { messageId, channel } = packet.fields()
        const data = channel === forwarding.channel ? forwarding.answer : undefined
        forwarded ||= data !== undefined
        backend.write('login_plugin_response', { messageId, data })
        break
      }
      case 'success':
        if (forwarding.channel && !forwarded) throw new Kicked(forwarding.complaint)
        backend.write('login_acknowledged')
        backend.enter('configuration')
        return
      case 'disconnect':
        throw new Kicked(reasonOf(packet))
      case 'encryption_begin':
        throw new Error('Backend server is online-mode!')
      default:
        throw new Error(`Unexpected packet received during server login: ${packet.name}`)
    }
  }
}

module.exports = { Kicked, Unreachable, intents, parseAddress, sameAddress, dial, ping, logIn }

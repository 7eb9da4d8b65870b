// Stands in for Geyser and Floodgate: it obeys Geyser's config.yml, and joins the Java server for each Bedrock player.
// It translates chat, and nothing else. It checks no Xbox account.
const fs = require('fs')
const net = require('net')
const path = require('path')
const java = require('minecraft-protocol')
const { Server } = require('bedrock-protocol/src/server')
const { readConfig } = require('../shared/formats')
const { mend, chatPacket } = require('./raknet')

const floodgatePrefix = '.'
const log = (text) => console.log('[Geyser] ' + text)

// readSettings has Geyser's defaults for what the file leaves out.
function readSettings (pluginsDir, javaPort) {
  const files = ['Spigot', 'Velocity', 'BungeeCord'].map((platform) => path.join(pluginsDir, 'Geyser-' + platform, 'config.yml'))
  const config = readConfig(files.find((file) => fs.existsSync(file)) ?? files[0])
  const port = config.bedrock?.['clone-remote-port'] ? javaPort : config.bedrock?.port ?? 19132
  return {
    host: config.bedrock?.address ?? '0.0.0.0',
    port,
    broadcastPort: config.advanced?.bedrock?.['broadcast-port'] || port,
    mtu: config.advanced?.bedrock?.mtu ?? 1400,
    authType: config.java?.['auth-type'] ?? 'online',
    expectsHeader: config.advanced?.bedrock?.['use-haproxy-protocol'] === true,
    sendsHeader: config.advanced?.java?.['use-haproxy-protocol'] === true,
    hasFloodgate: fs.readdirSync(pluginsDir).some((name) => /floodgate.*\.jar$/i.test(name))
  }
}

function dialJava (javaPort, from, settings) {
  const socket = net.connect(javaPort, '127.0.0.1')
  if (settings.sendsHeader) socket.write(`PROXY TCP4 ${from.address} 127.0.0.1 ${from.port} ${javaPort}\r\n`)
  return socket
}

function joinJava (player, settings, { javaPort, version, admit }) {
  const from = player.connection.address
  log(`Player connected with username ${player.profile.name} (/${from.address}:${from.port})`)
  if (settings.authType === 'online' && !settings.hasFloodgate) return player.disconnect('Log in with a Java account')
  const username = settings.hasFloodgate ? floodgatePrefix + player.profile.name : player.profile.name
  if (settings.hasFloodgate) admit(username)

  const connect = (client) => client.setSocket(dialJava(javaPort, from, settings))
  const client = java.createClient({ connect, host: '127.0.0.1', port: javaPort, username, version, auth: 'offline' })
  const tell = (message) => player.queue('text', chatPacket(message))
  client.once('login', () => tell('You have joined'))
  client.on('position', ({ teleportId }) => client.write('teleport_confirm', { teleportId }))
  client.on('systemChat', ({ formattedMessage }) => tell(formattedMessage))
  client.on('playerChat', ({ plainMessage, formattedMessage }) => tell(plainMessage ?? formattedMessage))
  client.on('transfer', () => player.disconnect('Transferred to another server'))
  client.on('disconnect', ({ reason }) => player.disconnect(JSON.stringify(reason)))
  client.on('error', (error) => player.disconnect(error.message))
  client.on('end', () => player.disconnect('The Java server has closed the connection'))
  player.on('text', ({ message }) => client.chat(message))
  player.on('close', () => client.end())
}

async function start (game) {
  const settings = readSettings(game.pluginsDir, game.javaPort)
  if (settings.authType === 'floodgate' && !settings.hasFloodgate) return log('Floodgate is not installed, so Geyser is disabled')
  if (settings.expectsHeader) return log('This stand-in reads no PROXY header from Bedrock clients, so it answers none')

  const server = new Server({
    host: settings.host,
    port: settings.port,
    offline: true,
    raknetBackend: 'jsp-raknet',
    maxPlayers: Number(game.properties['max-players'] ?? 100),
    motd: { motd: (game.properties.motd ?? 'Geyser').replaceAll(';', ':'), portV4: settings.broadcastPort, portV6: settings.broadcastPort }
  })
  server.on('connect', (player) => player.once('join', () => joinJava(player, settings, game)))
  await server.listen()
  mend(server, settings)
  log(`Started Geyser on UDP port ${settings.port}`)
}

module.exports = { start }

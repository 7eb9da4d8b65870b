// Starts flying-squid, which has the world and the play, without its port, its console and its moderation.
const fs = require('fs')
const os = require('os')
const path = require('path')
const { once } = require('events')
const plugins = require('flying-squid/src/lib/plugins')
const { createMCServer } = require('flying-squid')
const { Unopened } = require('../shared/listen')
const { gameVersion } = require('../shared/version')
const { spawnPoint } = require('./flat')

// "log" takes over stdin and signals, "moderation" asks Mojang for UUIDs, and "channels" sends the brand under a wrong name.
const leftOut = ['index.js', 'log.js', 'moderation.js', 'channels.js', 'errorHandler.js', 'external.js']
const gameModes = ['survival', 'creative', 'adventure', 'spectator']

function sendBrand (client, brand) {
  const channel = client._supportFeature('customChannelMCPrefixed') ? 'MC|Brand' : 'minecraft:brand'
  client.write('custom_payload', { channel, data: Buffer.concat([Buffer.from([brand.length]), Buffer.from(brand)]) })
}

// replacements is what the other plugins need of those that are left out. The brand tells a bot which pod it is on.
function replacements (settings) {
  return {
    server (squid) {
      Object.assign(squid, { bannedPlayers: {}, bannedIPs: {}, info () {}, log () {}, warn: console.log, err: console.log })
      squid.on('error', (error) => console.log(error))
    },
    player (player) {
      const { name, address } = player._client.player
      player.kick = (reason) => player._client.end(reason)
      player.on('connected', () => {
        console.log(`${name}[/${address}] logged in`)
        sendBrand(player._client, `${settings.isPaper ? 'Paper' : 'vanilla'} on ${os.hostname()}`)
      })
      player.on('disconnected', () => console.log(`${name} left the game`))
    }
  }
}

async function startSquid (settings) {
  const folder = path.dirname(require.resolve('flying-squid/src/lib/plugins'))
  const kept = fs.readdirSync(folder).filter((name) => name.endsWith('.js') && !leftOut.includes(name))
  plugins.initPlugins = () => { plugins.builtinPlugins = [replacements(settings), ...kept.map((name) => require(path.join(folder, name)))] }
  const squid = createMCServer({
    Server: Unopened,
    version: gameVersion(settings.version),
    motd: settings.properties.motd,
    'max-players': settings.maxPlayers,
    'online-mode': false,
    beforeLogin: (client) => { client.uuid = client.player.uuid },
    errorHandler: (client, error) => client.end(error.message),
    validateChannelProtocol: false,
    kickTimeout: 60000,
    gameMode: Math.max(gameModes.indexOf(settings.properties.gamemode), 0),
    difficulty: 1,
    worldFolder: settings.level,
    generation: { name: require.resolve('./flat'), options: { seed: 1 } },
    'view-distance': 1,
    'max-entities': 100,
    'player-list-text': { header: { text: '' }, footer: { text: '' } }
  })
  // flying-squid gives its own start 5 s, which a busy machine can miss, and then rejects a promise that nobody waits for.
  process.on('unhandledRejection', (error) => console.log(error))
  await once(squid, 'pluginsReady')
  squid.getSpawnPoint = async () => spawnPoint()
  squid.overworld.stopSaving()
  squid.setTickInterval(2)
  return squid
}

module.exports = { startSquid }

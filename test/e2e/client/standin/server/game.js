// The running game. Like the real one, it holds changes in memory until it saves: every five minutes, on "save-all", and when it stops.
const fs = require('fs')
const path = require('path')
const { listen } = require('../shared/listen')
const { Gate } = require('./login')
const { PlayerList } = require('./playerlist')
const { Scoreboard } = require('./scoreboard')
const { startSquid } = require('./squid')
const { text } = require('./texts')

const autosaveMillis = 5 * 60 * 1000

class Game {
  constructor (settings, squid) {
    this.settings = settings
    this.squid = squid
    this.server = squid._server
    this.whitelist = PlayerList.whitelist(settings.dir)
    this.ops = PlayerList.ops(settings.dir)
    this.scoreboard = new Scoreboard(settings.level)
    this.pluginsDir = path.join(settings.dir, 'plugins')
    this.autosaves = true
    this.saved = Promise.resolve()
  }

  get players () {
    return this.squid.players
  }

  hasPlugin (pattern) {
    const names = this.settings.isSpigot && fs.existsSync(this.pluginsDir) ? fs.readdirSync(this.pluginsDir) : []
    return names.some((name) => name.endsWith('.jar') && pattern.test(name))
  }

  isListed (name) {
    return !this.settings.isOn('white-list') || Boolean(this.whitelist.find(name) ?? this.ops.find(name))
  }

  kickUnlisted () {
    if (!this.settings.isOn('enforce-whitelist')) return
    const unlisted = this.players.filter((player) => !this.isListed(player.username))
    for (const player of unlisted) player.kick(text('multiplayer.disconnect.not_whitelisted'))
  }

  // save waits for an earlier one, as two at once would damage a region file.
  save () {
    this.scoreboard.save()
    this.saved = this.saved.then(() => this.squid.overworld.waitSaving())
    return this.saved
  }

  async stop () {
    console.log('Stopping server')
    this.listener.close()
    const players = [...this.players]
    for (const player of players) player.kick(text('multiplayer.disconnect.server_shutdown'))
    await Promise.all([this.save(), ...players.map((player) => player.save())])
    process.exit(0)
  }
}

async function startGame (settings) {
  const game = new Game(settings, await startSquid(settings))
  const gate = new Gate(game)
  game.server.on('connection', (client) => gate.guard(client))
  const javaPort = Number(settings.properties['server-port'])
  const host = settings.properties['server-ip']
  game.listener = await listen(game.server, { host, port: javaPort, proxyProtocol: settings.proxyProtocol })
  setInterval(() => game.autosaves && game.save(), autosaveMillis)
  return Object.assign(game, { gate, javaPort })
}

// startPlugins knows one plugin, and that by its jar's name alone.
async function startPlugins (game) {
  if (!game.hasPlugin(/geyser/i)) return
  await require('../geyser').start({
    pluginsDir: game.pluginsDir,
    javaPort: game.javaPort,
    properties: game.settings.properties,
    version: game.server.mcversion.minecraftVersion,
    admit: (name) => game.gate.vouched.add(name)
  })
}

module.exports = { startGame, startPlugins }

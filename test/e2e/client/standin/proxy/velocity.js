// Velocity's rules. What a player or the console is told has its wording, as tests and Skerry read that.
const { VELOCITY_CHANNEL, signVelocity, bungeeHost } = require('../shared/forwarding')
const { throttle } = require('../shared/throttle')
const { Kicked, intents, sameAddress, ping } = require('./backend')
const { ReadTimeout } = require('./connection')
const { Proxy, clock } = require('./proxy')
const velocityConfig = require('./velocityconfig')

class Velocity extends Proxy {
  unverified = 'You are not logged into your Minecraft account.'
  stopReason = 'Proxy shutting down.'

  log (text, level = 'INFO') { console.log(`[${clock()} ${level}]: ${text}`) }

  get port () { return this.listener.port }

  async start () {
    this.log('Booting up Velocity (stand-in)...')
    const config = this.#readValid()
    if (!config) {
      this.log('Your configuration is invalid. Velocity will not start up until the errors are resolved.', 'ERROR')
      process.exit(1)
    }
    await this.#use(config)
    this.log(`Done (${process.uptime().toFixed(2)}s)!`)
  }

  // #readValid logs why it returns nothing.
  #readValid () {
    try {
      const config = velocityConfig.read()
      const problems = velocityConfig.problemsOf(config)
      for (const problem of problems) this.log(problem, 'ERROR')
      return problems.length === 0 ? config : undefined
    } catch (error) {
      this.log('Unable to read/load/save your velocity.toml: ' + error.message, 'ERROR')
    }
  }

  async #use (config) {
    const servers = config.servers.map((server) => {
      const known = this.server(server.name)
      return known && sameAddress(known, server) ? known : server
    })
    this.servers = new Map(servers.map((server) => [server.name.toLowerCase(), server]))
    // Players are moved by the lists of the file that is being replaced.
    for (const player of this.players.values()) {
      if (player.server && !servers.includes(player.server)) this.#evacuate(player)
    }
    this.config = config
    this.allowsLogin = throttle(config.loginRatelimit)
    if (this.listener && sameAddress(this.listener, config.bind)) {
      this.listener.proxyProtocol = config.proxyProtocol
      return
    }
    this.socket?.close()
    this.listener = { ...config.bind, proxyProtocol: config.proxyProtocol }
    this.socket = await this.listen(this.listener)
  }

  #evacuate (player) {
    const next = this.#nextServer(player)
    if (next) return player.connect(next)
    player.disconnect('Your server has been changed, but we could not move you to any fallback servers.')
  }

  // command returns the console's answer.
  async command (line) {
    if (line === 'velocity reload') return this.#reload()
    if (line === 'glist') return `${this.players.size} players are currently connected to the proxy.`
    if (['shutdown', 'end', 'stop'].includes(line)) return this.shutDown(this.stopReason)
    return 'This command does not exist.'
  }

  async #reload () {
    const config = this.#readValid()
    if (!config) return 'Unable to reload your Velocity configuration. Check the console for more details.'
    await this.#use(config)
    return 'Velocity configuration successfully reloaded.'
  }

  #namesToTry (handshake) { return this.config.forcedHosts.get(handshake.serverHost.toLowerCase()) ?? this.config.try }

  // status waits for every backend that it asks, as Velocity does.
  async status ({ handshake }, protocol) {
    const own = {
      version: { name: 'Velocity', protocol },
      players: { online: this.players.size, max: this.config.showMaxPlayers },
      description: { text: this.config.motd }
    }
    const parts = this.config.passedParts
    if (parts.length === 0) return own
    const pings = this.#namesToTry(handshake).map((name) => ping(this.server(name), protocol, this.config))
    const first = (await Promise.all(pings)).find(Boolean)
    return first ? { ...own, ...Object.fromEntries(parts.map((part) => [part, first[part]])) } : own
  }

  refuseHandshake ({ handshake, address }) {
    if (handshake.nextState === intents.transfer && !this.config.acceptsTransfers) return 'multiplayer.disconnect.transfers_disabled'
    if (!this.allowsLogin(address)) return 'You are logging in too fast, try again later.'
  }

  forwarding (player) {
    const host = player.handshake.serverHost
    switch (this.config.forwardingMode) {
      case 'none':
        return { host }
      case 'modern':
        return {
          host,
          channel: VELOCITY_CHANNEL,
          answer: signVelocity(this.config.secret, player),
          complaint: 'Your server did not send a forwarding request to the proxy. ' +
            'Make sure the server is configured for Velocity forwarding.'
        }
      default:
        return { host: bungeeHost(host, player) + '\0[]' }
    }
  }

  // welcome completes the player's login before any server is asked.
  async welcome (player) {
    await player.configure()
    const first = this.#nextServer(player)
    if (!first) return player.disconnect('There are no available servers to connect you to. Try again later or contact an admin.')
    await player.connect(first)
  }

  // A player keeps the list that they joined with, also after a reload.
  #nextServer (player) {
    player.namesToTry ??= this.#namesToTry(player.handshake)
    return this.server(player.namesToTry.find((name) => name !== player.server?.name && !player.failed.has(name)))
  }

  #fallBack (player, reason) {
    const next = this.#nextServer(player)
    if (!next) return player.disconnect(reason)
    player.tell(reason)
    player.connect(next)
  }

  connectFailed (player, server, error) {
    const reason = error instanceof Kicked
      ? `Unable to connect to ${server.name}: ${error.message}`
      : `Unable to connect you to ${server.name}. Please try again later.`
    if (!player.server) return this.#fallBack(player, reason)
    player.failed.clear()
    player.tell(reason)
  }

  serverLost (player, server, error) {
    if (error instanceof Kicked) return this.#fallBack(player, `You were kicked from ${server.name}: ${error.message}`)
    if (error instanceof ReadTimeout) return player.disconnect(`Your connection to ${server.name} encountered a problem.`)
    const reason = 'An internal server connection error occurred.'
    if (!this.config.failover) return player.disconnect(reason)
    this.#fallBack(player, `You were kicked from ${server.name}: ${reason}`)
  }

  serverCommand (player, name) {
    if (name === undefined) {
      player.tell(`You are currently connected to ${player.server?.name}.`)
      return player.tell('Available servers: ' + this.serverNames())
    }
    const server = this.server(name)
    if (!server) return player.tell(`The specified server ${name} does not exist.`)
    if (player.pending) return player.tell('You are already trying to connect to a server!')
    if (server === player.server) return player.tell('You are already connected to this server!')
    player.connect(server)
  }
}

module.exports = { Velocity }

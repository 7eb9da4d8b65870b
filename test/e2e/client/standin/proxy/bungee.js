// BungeeCord's rules. What a player or the console is told has its wording, as tests and Skerry read that.
const { bungeeHost } = require('../shared/forwarding')
const { Kicked, Unreachable, intents, sameAddress, ping } = require('./backend')
const { Proxy, clock } = require('./proxy')
const bungeeConfig = require('./bungeeconfig')

class BungeeCord extends Proxy {
  unverified = 'Not authenticated with Minecraft.net'
  stopReason = 'The proxy server is restarting'
  #sockets = []
  // #throttle is set once, at the start. It counts connections, of which a finished ping is taken back.
  #throttle = null
  // #lastServers is what the module reconnect_yaml remembers.
  #lastServers = new Map()

  log (text, level = 'INFO') { console.log(`${clock()} [${level}] ${text}`) }

  get port () { return this.config.listeners[0].port }

  async start () {
    this.log('Enabled BungeeCord version (stand-in)')
    this.#load()
    const { throttle, throttleLimit } = this.config
    if (throttle > 0) this.#throttle = { millis: throttle, limit: throttleLimit, counts: new Map() }
    await this.#listenAnew()
  }

  #load () {
    this.config = bungeeConfig.read()
    const known = [...this.servers.values()]
    const removed = known.find(({ name }) => !this.config.servers.some((server) => server.name === name))
    if (removed) throw new Error(`Server ${removed.name} removed on reload!`)
    // Servers are told apart by their addresses, so a reload passes over a new name for an old one.
    for (const server of this.config.servers) {
      if (!known.some((other) => sameAddress(other, server))) this.servers.set(server.name.toLowerCase(), server)
    }
    for (const { priorities, forcedHosts } of this.config.listeners) {
      const unknown = priorities.findIndex((name) => !this.server(name))
      if (unknown >= 0) throw new Error(`Server ${priorities[unknown]} (priority ${unknown}) is not defined`)
      for (const name of forcedHosts.values()) {
        if (!this.server(name)) this.log(`Forced host server ${name} is not defined`, 'WARNING')
      }
    }
  }

  async #listenAnew () {
    for (const socket of this.#sockets) socket.close()
    if (this.config.listeners.some((listener) => listener.proxyProtocol)) this.#throttle = null
    this.#sockets = await Promise.all(this.config.listeners.map((listener) => this.listen(listener)))
  }

  // command returns the console's answer.
  async command (line) {
    if (line === 'greload') return this.#reload()
    if (line === 'glist') return `Total players online: ${this.players.size}`
    if (line === 'end') return this.shutDown(this.stopReason)
    return 'Command not found'
  }

  async #reload () {
    try {
      this.#load()
    } catch (error) {
      // The cause comes after the answer.
      const cause = 'java.lang.IllegalArgumentException: ' + error.message
      setImmediate(() => this.log('Error in dispatching command: greload\n' + cause, 'WARNING'))
      return 'An internal error occurred whilst executing this command, please check the console log for details.'
    }
    await this.#listenAnew()
    return 'BungeeCord has been reloaded. This is NOT advisable and you will not be supported with any issues that arise! ' +
      'Please restart BungeeCord ASAP.'
  }

  acceptsConnection (address) {
    if (!this.#throttle) return true
    const { millis, limit, counts } = this.#throttle
    const isCurrent = counts.get(address)?.expiry > Date.now()
    if (!isCurrent) counts.set(address, { count: 0, expiry: Date.now() + millis })
    counts.get(address).count++
    return counts.get(address).count <= limit
  }

  pingFinished (address) {
    const entry = this.#throttle?.counts.get(address)
    if (entry) entry.count--
  }

  #forcedServer ({ handshake, listener }) {
    const byDefault = listener.forceDefault ? listener.priorities[0] : undefined
    return this.server(listener.forcedHosts.get(handshake.serverHost.toLowerCase()) ?? byDefault)
  }

  async status (visit, protocol) {
    const own = (text) => ({
      version: { name: 'BungeeCord', protocol },
      players: { online: this.players.size, max: visit.listener.maxPlayers },
      description: { text: text.replace(/&[0-9a-fk-or]/g, '') }
    })
    const forced = this.#forcedServer(visit)
    if (!forced) return own(visit.listener.motd)
    if (!visit.listener.pingPassthrough) return own(forced.motd)
    return await ping(forced, visit.handshake.protocolVersion, this.config) ?? own('Could not request status from target server.')
  }

  refuseHandshake ({ handshake }) {
    const { rejectTransfers, playerLimit } = this.config
    if (handshake.nextState === intents.transfer && rejectTransfers) return 'Your transfer was rejected.'
    if (playerLimit > 0 && this.players.size >= playerLimit) return 'Server is full!'
  }

  forwarding (player) {
    const host = player.handshake.serverHost
    return { host: this.config.ipForward ? bungeeHost(host, player) : host }
  }

  // welcome leaves the player in their login until a server has accepted them.
  async welcome (player) {
    player.on('connected', () => this.#lastServers.set(player.name, player.server))
    const first = this.#forcedServer(player) ?? this.#lastServers.get(player.name) ?? this.server(player.listener.priorities[0])
    await player.connect(first)
  }

  #nextServer (player) { return this.server(player.listener.priorities.find((name) => !player.failed.has(name))) }

  // Only a server that cannot be reached leads to the next one. One that answers with a kick does not.
  connectFailed (player, server, error) {
    const next = this.#nextServer(player)
    if (error instanceof Unreachable && next && !player.server) return player.connect(next)
    let reason = 'Exception Connecting: ' + error.message
    if (error instanceof Kicked) reason = `Kicked whilst connecting to ${server.name}: ${error.message}`
    if (error instanceof Unreachable) reason = 'Could not connect to a default or fallback server. ' + error.message
    if (!player.server) return player.disconnect(reason)
    player.failed.clear()
    player.tell(reason)
  }

  serverLost (player, _server, error) {
    if (error instanceof Kicked) return player.disconnect(error.message)
    const next = this.#nextServer(player)
    if (!next) return player.disconnect('Proxy lost connection to server.')
    player.tell('The server you were previously on went down, you have been connected to a fallback server')
    player.connect(next)
  }

  serverNames () { return [...this.servers.values()].filter((server) => !server.restricted).map((server) => server.name).join(', ') }

  serverCommand (player, name) {
    if (name === undefined) {
      player.tell(`You are currently connected to ${player.server?.name}.`)
      return player.tell('You may connect to the following servers at this time: ' + this.serverNames())
    }
    const server = this.server(name)
    if (!server) return player.tell('The specified server does not exist.')
    if (server.restricted) return player.tell("You don't have permission to access this server.")
    if (server === player.server) return player.tell('You are already connected to this server!')
    if (player.pending) return player.tell('Already connecting to this server!')
    player.connect(server)
  }
}

module.exports = { BungeeCord }

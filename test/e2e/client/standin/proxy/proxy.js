// What Velocity and BungeeCord have in common: listeners, list pings and logins. Each of the two extends it with its own rules.
const net = require('net')
const { once } = require('events')
const minecraftData = require('minecraft-data')
const { readProxyHeader } = require('../shared/proxyheader')
const { MODERN } = require('../shared/version')
const { intents } = require('./backend')
const { Connection } = require('./connection')
const { Player } = require('./player')
const { disconnect } = require('./text')

// The real programs take nearly every version. The stand-in takes one, and answers the pings of all.
const protocolVersion = minecraftData(MODERN).version.version

// virtualHost drops what Forge appends, and the dot of an SRV record.
const virtualHost = (text) => text.split('\0')[0].replace(/\.$/, '')

class Proxy {
  players = new Map()
  // servers is keyed by names in lower case.
  servers = new Map()
  // admitted has the names that Floodgate vouches for.
  admitted = new Set()

  server (name) { return this.servers.get(name?.toLowerCase()) }

  // listen resolves to the open socket of a listener: its host, its port and proxyProtocol, which may change.
  async listen (listener) {
    const server = net.createServer((socket) => {
      socket.on('error', () => {})
      this.#serve(socket, listener).catch((error) => {
        if (error instanceof TypeError) this.log(error.stack, 'ERROR')
        socket.destroy()
      })
    })
    // For Java, this address is all of both families.
    const host = listener.host === '0.0.0.0' ? undefined : listener.host
    await once(server.listen(listener.port, host), 'listening')
    this.log(`Listening on /${listener.host}:${listener.port}`)
    return server
  }

  async #serve (socket, listener) {
    const peer = socket.remoteAddress.replace(/^::ffff:/, '')
    if (!this.acceptsConnection(peer)) return socket.destroy()
    const source = listener.proxyProtocol ? await readProxyHeader(socket) : null
    const client = new Connection(socket, { isServer: true, readTimeout: this.config.readTimeout })
    const handshake = await client.expect('set_protocol')
    handshake.serverHost = virtualHost(handshake.serverHost)
    const visit = { handshake, listener, address: source ?? peer }
    if (!Object.values(intents).includes(handshake.nextState)) return client.close()
    await (handshake.nextState === intents.status ? this.#answerPing(client, visit) : this.#logIn(client, visit))
  }

  async #answerPing (client, visit) {
    client.enter('status')
    await client.expect('ping_start')
    client.write('server_info', { response: JSON.stringify(await this.status(visit, protocolVersion)) })
    client.write('ping', await client.expect('ping'))
    client.close()
    this.pingFinished(visit.address)
  }

  async #logIn (client, visit) {
    client.enter('login')
    if (visit.handshake.protocolVersion !== protocolVersion) return disconnect(client, `This stand-in takes only ${MODERN}`)
    const refusal = this.refuseHandshake(visit)
    if (refusal) return disconnect(client, refusal)
    const { username: name } = await client.expect('login_start')
    // A test's client has no account, so the session server would refuse it. That is never asked.
    const vouchedFor = this.admitted.delete(name)
    if (this.config.onlineMode && !vouchedFor) return disconnect(client, this.unverified)
    if (this.players.has(name.toLowerCase())) return disconnect(client, 'You are already connected to this proxy!')

    if (this.config.compressionThreshold >= 0) client.write('compress', { threshold: this.config.compressionThreshold })
    client.compressionThreshold = this.config.compressionThreshold
    const player = new Player(this, client, { ...visit, name })
    this.players.set(name.toLowerCase(), player)
    this.log(`${name} (/${visit.address}) has connected`)
    try {
      await Promise.all([player.play(), this.welcome(player)])
    } catch (error) {
      this.log(`${name} has left: ${error.message}`)
      throw error
    } finally {
      this.players.delete(name.toLowerCase())
    }
  }

  acceptsConnection () { return true }

  pingFinished () {}

  serverNames () { return [...this.servers.values()].map((server) => server.name).sort().join(', ') }

  shutDown (reason) {
    for (const player of this.players.values()) player.disconnect(reason)
    setImmediate(() => process.exit(0))
  }
}

const clock = () => new Date().toTimeString().slice(0, 8)

// setting returns a value of a file, or its default. Like Java's cast, it throws at a value of another type.
function setting (table, key, fallback) {
  const value = table[key] ?? fallback
  const typeOf = (anything) => Array.isArray(anything) ? 'list' : typeof anything
  if (typeOf(value) !== typeOf(fallback)) throw new Error(`ClassCastException: ${key} is no ${typeOf(fallback)}`)
  return value
}

module.exports = { Proxy, clock, setting }

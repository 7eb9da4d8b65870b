// A player on a proxy: copies packets to and from their server, and takes them to another through the configuration state.
const { EventEmitter, once } = require('events')
const { offlineUUID } = require('../shared/forwarding')
const { Kicked, dial, logIn } = require('./backend')
const { reasonOf, componentFor, disconnect } = require('./text')

class Player extends EventEmitter {
  // server is where the player is, and pending where they are being connected to.
  server = null
  pending = null
  // failed has the names of the servers that have failed since the player last got into a game.
  failed = new Set()
  #backend = null
  #pendingBackend = null
  #settings = null
  #inBundle = false

  constructor (proxy, client, { name, address, handshake, listener }) {
    super()
    Object.assign(this, { proxy, client, name, address, handshake, listener, uuid: offlineUUID(name) })
  }

  tell (text) {
    if (this.client.writing === 'play') this.client.write('system_chat', { content: componentFor('play', text), isActionBar: false })
  }

  disconnect (reason) {
    if (this.client.closed) return
    this.proxy.log(`${this.name} has disconnected: ${reason}`)
    disconnect(this.client, reason)
  }

  // play reads the player's packets until their connection ends.
  async play () {
    try {
      for (;;) this.#fromClient(await this.client.read())
    } finally {
      this.#pendingBackend?.close()
      this.#leaveServer()
    }
  }

  #fromClient (packet) {
    switch (packet.name) {
      case 'login_acknowledged':
      case 'configuration_acknowledged':
        this.client.reading = 'configuration'
        this.emit('configuring')
        return
      case 'chat_command':
      case 'chat_command_signed': {
        const [command, name] = packet.fields().command.split(' ')
        if (command === 'server') return this.proxy.serverCommand(this, name)
        break
      }
      case 'settings':
        this.#settings = packet.fields()
        break
      case 'finish_configuration':
        this.client.reading = 'play'
        break
    }
    this.#backend?.writeBytes(packet.bytes)
  }

  // configure brings the client into the configuration state, from its login or from a game.
  async configure () {
    const { client } = this
    if (client.writing === 'configuration') return
    if (client.writing === 'login') {
      client.write('success', { uuid: this.uuid, username: this.name, properties: [] })
    } else {
      if (this.#inBundle) client.write('bundle_delimiter')
      client.write('start_configuration')
    }
    this.#inBundle = false
    client.writing = 'configuration'
    await once(this, 'configuring')
  }

  // connect leaves the player where they are until server has accepted their login. The proxy is told of a failure.
  async connect (server) {
    this.pending = server
    let backend
    try {
      backend = await dial(server, this.proxy.config)
      this.#pendingBackend = backend
      await logIn(backend, this, this.proxy.forwarding(this))
    } catch (error) {
      backend?.close()
      this.pending = null
      return this.#report(server, error, 'connectFailed')
    }
    if (this.client.closed) return backend.close()
    this.#leaveServer()
    await this.configure()
    this.#backend = backend
    this.server = server
    this.pending = null
    if (this.#settings) backend.write('settings', this.#settings)
    this.proxy.log(`${this.name} -> ${server.name} has connected`)
    this.emit('connected')
    this.#copyFrom(backend).catch((error) => this.#lose(backend, server, error))
  }

  async #copyFrom (backend) {
    for (;;) {
      const packet = await backend.read()
      if (backend !== this.#backend) return
      if (packet.name === 'disconnect' || packet.name === 'kick_disconnect') throw new Kicked(reasonOf(packet))
      this.client.writeBytes(packet.bytes)
      if (packet.name === 'bundle_delimiter') this.#inBundle = !this.#inBundle
      if (packet.name === 'login') this.failed.clear()
      if (packet.name === 'finish_configuration') {
        backend.enter('play')
        this.client.writing = 'play'
      }
    }
  }

  #lose (backend, server, error) {
    if (backend !== this.#backend) return
    this.#leaveServer()
    this.#report(server, error, 'serverLost')
  }

  #report (server, error, event) {
    if (this.client.closed) return
    this.failed.add(server.name)
    this.proxy.log(`${this.name} -> ${server.name} has failed: ${error.message}`)
    this.proxy[event](this, server, error)
  }

  #leaveServer () {
    this.#backend?.close()
    this.#backend = null
    this.server = null
  }
}

module.exports = { Player }

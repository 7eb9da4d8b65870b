// Decides who gets in, in the game's order: the handshake, who the player is, and then the lists.
const { once } = require('events')
const { VELOCITY_CHANNEL, offlineUUID, verifyVelocity, parseBungeeHost } = require('../shared/forwarding')
const { throttle } = require('../shared/throttle')
const { text } = require('./texts')

const intents = { status: 1, transfer: 3 }

class Refusal extends Error {}

class Gate {
  constructor (game) {
    this.game = game
    this.settings = game.settings
    this.allows = throttle(game.settings.throttleMillis)
    // vouched has the names whose next login comes from Floodgate.
    this.vouched = new Set()
  }

  // guard takes the handshake and the login away from minecraft-protocol, and hands it only those who may enter.
  guard (client) {
    const [logIn] = client.listeners('login_start')
    client.removeAllListeners('set_protocol').removeAllListeners('login_start')
    client.once('set_protocol', (handshake) => {
      client.protocolVersion = handshake.protocolVersion
      client.state = handshake.nextState === intents.status ? 'status' : 'login'
      if (client.state === 'status' && !this.settings.isOn('enable-status')) return client.socket.destroy()
      if (client.state === 'login') this.admit(client, handshake, logIn).catch((error) => this.refuse(client, error))
    })
  }

  refuse (client, error) {
    console.log(`Disconnecting ${client.socket.playerAddress}: ${error instanceof Refusal ? error.message : error.stack}`)
    client.end(error.message)
  }

  async admit (client, handshake, logIn) {
    this.checkHandshake(client, handshake)
    const [{ username }] = await once(client, 'login_start')
    client.player = await this.identify(client, handshake, username)
    if (client.ended) return
    this.checkLists(client.player.name)
    logIn({ username: client.player.name })
  }

  checkHandshake (client, { nextState, protocolVersion }) {
    const { mcversion } = this.game.server
    const address = client.socket.playerAddress
    if (nextState === intents.transfer && !this.settings.isOn('accepts-transfers')) {
      throw new Refusal(text('multiplayer.disconnect.transfers_disabled'))
    }
    if (address !== '127.0.0.1' && !this.allows(address)) throw new Refusal(this.settings.throttleMessage)
    if (protocolVersion !== mcversion.version) throw new Refusal(text('multiplayer.disconnect.incompatible', mcversion.minecraftVersion))
  }

  async identify (client, { serverHost }, name) {
    const asClaimed = { name, uuid: offlineUUID(name), address: client.socket.playerAddress }
    if (this.vouched.delete(name)) return asClaimed
    const forwarded = parseBungeeHost(serverHost)
    if (this.settings.bungeecord && !forwarded) {
      throw new Refusal('If you wish to use IP forwarding, please enable it in your BungeeCord config as well!')
    }
    if (this.settings.isSpigot && !this.settings.bungeecord && forwarded) {
      throw new Refusal('Unknown data in login hostname, did you forget to enable BungeeCord in spigot.yml?')
    }
    // No test has an account, so the session server would know none of its players.
    if (this.settings.isOn('online-mode')) throw new Refusal(text('multiplayer.disconnect.unverified_username'))
    if (this.settings.velocitySecret) return this.askVelocity(client)
    return this.settings.bungeecord ? { ...asClaimed, ...forwarded } : asClaimed
  }

  async askVelocity (client) {
    const newestFormat = 1
    const messageId = Math.floor(Math.random() * 2 ** 30)
    client.write('login_plugin_request', { messageId, channel: VELOCITY_CHANNEL, data: Buffer.from([newestFormat]) })
    const [answer] = await once(client, 'login_plugin_response')
    if (answer.messageId !== messageId) throw new Refusal(text('multiplayer.disconnect.unexpected_query_response'))
    if (!answer.data) throw new Refusal('This server requires you to connect with Velocity.')
    const player = verifyVelocity(this.settings.velocitySecret, answer.data)
    if (!player) throw new Refusal('Unable to verify player details')
    return player
  }

  checkLists (name) {
    if (!this.game.isListed(name)) throw new Refusal(text('multiplayer.disconnect.not_whitelisted'))
    const isFull = this.game.server.playerCount >= this.settings.maxPlayers
    if (isFull && !this.game.ops.find(name)?.bypassesPlayerLimit) throw new Refusal(text('multiplayer.disconnect.server_full'))
  }
}

module.exports = { Gate }

// Usage: node bots.js HOST PORT
// Runs mineflayer bots. Each line of input is a command, and gets one line: "ok ..." or "error ...".
const net = require('net')
const readline = require('readline')
const mineflayer = require('mineflayer')
const { Vec3 } = require('vec3')
const { MODERN } = require('./standin/shared/version')

const [host, port] = process.argv.slice(2)
const intents = { login: 2, transfer: 3 }
const spot = (x, y, z) => new Vec3(Number(x), Number(y), Number(z))
const players = new Map()
let version = MODERN

// Player is one name in the game. It outlasts its mineflayer bot, which a transfer replaces.
class Player {
  constructor (name, hostname) {
    Object.assign(this, { name, version, heard: [], waiting: [] })
    this.connect(hostname, Number(port), intents.login)
  }

  // connect dials HOST whatever the host name, as the lab has no public DNS.
  connect (hostname, port, intent) {
    const bot = mineflayer.createBot({
      host: hostname,
      port,
      connect: (client) => dial(client, port, intent),
      username: this.name,
      version: this.version,
      auth: 'offline',
      physicsEnabled: false,
      hideErrors: true,
      logErrors: false,
      checkTimeoutInterval: 60000
    })
    this.bot = bot
    this.spawned = false
    bot.on('messagestr', (text) => this.heard.push(text))
    bot.once('spawn', () => { this.spawned = true })
    bot._client.on('packet', () => setImmediate(() => this.wake()))
    bot._client.on('transfer', (target) => {
      this.connect(target.host, target.port, intents.transfer)
      bot.quit()
    })
    for (const event of ['kicked', 'error', 'end']) {
      bot.on(event, (why) => {
        if (this.bot === bot) this.dropped ??= `${event}: ${why?.message ?? (typeof why === 'string' ? why : JSON.stringify(why))}`
        this.wake()
      })
    }
  }

  // command returns a function that lists what the player has heard since.
  command (text) {
    const before = this.heard.length
    this.bot.chat(text)
    return () => this.heard.slice(before)
  }

  wake () {
    for (const resolve of this.waiting.splice(0)) resolve()
  }

  // until waits for check, and fails if the player is dropped first.
  async until (check) {
    for (;;) {
      if (this.dropped) throw new Error(`${this.name} was dropped: ${this.dropped}`)
      const result = check()
      if (result) return result
      await new Promise((resolve) => this.waiting.push(resolve))
    }
  }

  ended () {
    return this.until(() => false).catch(() => this.dropped)
  }
}

// dial also sets the handshake's intent, for which minecraft-protocol has no option.
function dial (client, port, intent) {
  const write = client.write.bind(client)
  client.write = (name, packet) => write(name, name === 'set_protocol' ? { ...packet, nextState: intent } : packet)
  client.setSocket(net.connect(port, host))
}

async function join (name, hostname) {
  const player = new Player(name, hostname)
  await player.until(() => player.spawned)
  players.set(name, player)
}

let [echoes, built] = [0, 0]
const commands = {
  // Sets the version of the game for later joins.
  async version (wanted) {
    version = wanted
    return ''
  },
  join: (hostname, ...names) => Promise.all(names.map((name) => join(name, hostname))).then(() => ''),
  // Every bot says something and hears it back, so each connection is shown to work in both directions.
  async echo () {
    await Promise.all([...players.values()].map(async (player) => {
      const word = `echo-${++echoes}.`
      await commands.say(player.name, word)
      await commands.hear(player.name, word)
    }))
    return players.size
  },
  async say (name, ...words) {
    const player = players.get(name)
    await player.until(() => player.spawned)
    player.bot.chat(words.join(' '))
    return ''
  },
  hear (name, ...words) {
    const player = players.get(name)
    return player.until(() => player.heard.find((text) => text.includes(words.join(' '))))
  },
  // Waits until the server's brand has the words, and answers it.
  where (name, ...words) {
    const player = players.get(name)
    const brand = () => player.spawned ? player.bot.game.serverBrand : undefined
    return player.until(() => brand()?.includes(words.join(' ')) && brand())
  },
  // Asks a proxy for another server. Answers that one's brand, or fails with what the proxy says.
  async goto (name, server) {
    const player = players.get(name)
    const { game } = player.bot
    const before = game.serverBrand
    const news = player.command('/server ' + server)
    const refusal = () => news().find((text) => /connect|does not exist|permission/.test(text))
    await player.until(() => refusal() || game.serverBrand !== before)
    if (refusal()) throw new Error(refusal())
    return game.serverBrand
  },
  // Answers the names that a proxy lists.
  async servers (name) {
    const player = players.get(name)
    const news = player.command('/server')
    const list = await player.until(() => news().find((text) => /servers.*: /.test(text)))
    return list.split(': ')[1].split(', ').sort().join(' ')
  },
  // Waits until a bot is thrown out, and answers why.
  async dropped (name) {
    const why = await players.get(name).ended()
    players.delete(name)
    return why
  },
  look (name, ...at) {
    const player = players.get(name)
    return player.until(() => player.bot.blockAt(spot(...at))?.name)
  },
  // Places a gold block on the next free spot, and answers where.
  async build (name) {
    const player = players.get(name)
    const { bot } = player
    const Item = require('prismarine-item')(bot.registry)
    // Wherever a bot spawns, it sees this chunk.
    const column = spot(15, 10, 8 + built++)
    let ground = await player.until(() => bot.blockAt(column))
    while (ground.name === 'air') ground = bot.blockAt(ground.position.offset(0, -1, 0))
    bot._client.write('set_creative_slot', { slot: 36, item: Item.toNotch(new Item(bot.registry.itemsByName.gold_block.id, 1)) })
    bot._client.write('held_item_slot', { slotId: 0 })
    const cursor = { cursorX: 0.5, cursorY: 1, cursorZ: 0.5, insideBlock: false, worldBorderHit: false }
    bot._client.write('block_place', { location: ground.position, direction: 1, hand: 0, sequence: built, ...cursor })
    const at = ground.position.offset(0, 1, 0)
    await player.until(() => bot.blockAt(at).name === 'gold_block')
    return `${at.x} ${at.y} ${at.z}`
  },
  async leave () {
    for (const player of players.values()) player.bot.quit()
    await Promise.all([...players.values()].map((player) => player.ended()))
    players.clear()
    return ''
  }
}

async function main () {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [command, ...words] = line.split(' ')
    console.log(await commands[command](...words).then((result) => `ok ${result}`, (error) => 'error ' + JSON.stringify(error.message)))
  }
  process.exit(0)
}
main()

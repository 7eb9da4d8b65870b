// Usage: node bots.js HOST PORT
// Runs mineflayer bots. Each line of input is a command, and gets one line: "ok ..." or "error ...".
const { once } = require('events')
const readline = require('readline')
const mineflayer = require('mineflayer')
const { Vec3 } = require('vec3')

const [host, port] = process.argv.slice(2)
const bots = new Map()
const spot = (x, y, z) => new Vec3(Number(x), Number(y), Number(z))

// until waits for check, and fails if the bot is dropped first.
async function until (bot, check) {
  for (;;) {
    if (bot.dropped) throw new Error(`${bot.name} was dropped: ${bot.dropped}`)
    const result = check()
    if (result) return result
    await Promise.race([once(bot._client, 'packet').catch(() => {}), bot.ended])
  }
}

async function join (name, hostname) {
  const bot = mineflayer.createBot({
    host, port: Number(port), fakeHost: hostname, username: name, version: '1.12.2', auth: 'offline', physicsEnabled: false, hideErrors: true, logErrors: false, checkTimeoutInterval: 60000
  })
  Object.assign(bot, { name, heard: [] })
  bot.on('messagestr', (text) => bot.heard.push(text))
  bot.once('spawn', () => { bot.spawned = true })
  bot.ended = new Promise((resolve) => {
    for (const event of ['kicked', 'error', 'end']) bot.on(event, (why) => resolve(bot.dropped ??= `${event}: ${why}`))
  })
  await until(bot, () => bot.spawned)
  bots.set(name, bot)
}

let [echoes, built] = [0, 0]
const commands = {
  join: (hostname, ...names) => Promise.all(names.map((name) => join(name, hostname))).then(() => ''),
  // Every bot says something and hears it back, so each connection is shown to work in both directions.
  async echo () {
    await Promise.all([...bots.values()].map((bot) => {
      const word = `echo-${++echoes}.`
      if (!bot.dropped) bot.chat(word)
      return until(bot, () => bot.heard.some((text) => text.includes(word)))
    }))
    return bots.size
  },
  hear: (name, ...words) => until(bots.get(name), () => bots.get(name).heard.find((text) => text.includes(words.join(' ')))),
  look: (name, ...at) => until(bots.get(name), () => bots.get(name).blockAt(spot(...at))?.name),
  // Places a gold block on the next free spot, and answers where.
  async build (name) {
    const bot = bots.get(name)
    const Item = require('prismarine-item')(bot.registry)
    // Wherever a bot spawns, it sees this chunk.
    const column = spot(15, 10, 8 + built++)
    let ground = await until(bot, () => bot.blockAt(column))
    while (ground.name === 'air') ground = bot.blockAt(ground.position.offset(0, -1, 0))
    bot._client.write('set_creative_slot', { slot: 36, item: Item.toNotch(new Item(bot.registry.itemsByName.gold_block.id, 1)) })
    bot._client.write('held_item_slot', { slotId: 0 })
    bot._client.write('block_place', { location: ground.position, direction: 1, hand: 0, cursorX: 0.5, cursorY: 1, cursorZ: 0.5 })
    const at = ground.position.offset(0, 1, 0)
    await until(bot, () => bot.blockAt(at).name === 'gold_block')
    return `${at.x} ${at.y} ${at.z}`
  },
  async leave () {
    for (const bot of bots.values()) bot.quit()
    await Promise.all([...bots.values()].map((bot) => bot.ended))
    bots.clear()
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

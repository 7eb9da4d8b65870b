// A flying-squid server with the parts of the itzg/minecraft-server contract that the tests use.
// Like the game, it holds changes in memory until "save-all" or a clean stop.
const net = require('net')
const { createMCServer } = require('flying-squid')
const defaults = require('flying-squid/config/default-settings.json')

const { MOTD = 'squid', MAX_PLAYERS = '20', WORLD, RCON_PASSWORD, STALL_ON_SAVE } = process.env
const server = createMCServer({
  ...defaults,
  version: '1.12.2',
  motd: MOTD,
  'max-players': Number(MAX_PLAYERS),
  'online-mode': false,
  'view-distance': 2,
  kickTimeout: 60000,
  logging: false,
  worldFolder: WORLD,
  generation: { name: 'superflat', options: { seed: 1 } }
})
server.on('error', (error) => console.log('error', error))
server.on('pluginsReady', () => server.overworld.stopSaving())

const save = () => server.overworld.waitSaving()
// flying-squid's own handler, which it adds once this module has loaded, exits without saving.
import('exit-hook').then(() => setImmediate(() => process.removeAllListeners('SIGTERM').on('SIGTERM', () => save().then(() => process.exit(0)))))

// flying-squid has no RCON. This gives it one, with vanilla's answers.
async function run (line) {
  console.log('rcon: ' + line)
  const [command, ...words] = line.split(' ')
  if (command === 'save-all') await (STALL_ON_SAVE ? new Promise(() => {}) : save())
  if (command === 'tellraw') server.broadcast(JSON.parse(words.slice(1).join(' ')).text)
  return { 'save-all': 'Saved the game', 'save-off': 'Automatic saving is now disabled', 'save-on': 'Automatic saving is now enabled' }[command] ?? ''
}

if (RCON_PASSWORD) {
  net.createServer((socket) => {
    let admitted = false
    socket.on('error', () => {})
    socket.on('data', async (request) => {
      const [id, type, body] = [request.readInt32LE(4), request.readInt32LE(8), request.toString('utf8', 12, request.length - 2)]
      if (type === 3) admitted = body === RCON_PASSWORD
      const text = Buffer.from(!admitted || type === 3 ? '' : type === 2 ? await run(body) : 'Unknown request ' + type.toString(16))
      const answer = Buffer.alloc(text.length + 14)
      answer.writeInt32LE(text.length + 10, 0)
      answer.writeInt32LE(admitted ? id : -1, 4)
      answer.writeInt32LE(type === 3 ? 2 : 0, 8)
      text.copy(answer, 12)
      socket.write(answer)
    })
  }).listen(25575)
}

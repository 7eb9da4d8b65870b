// The ways to the game's commands: RCON, stdin, and the image's wrapper, which turns SIGTERM into "stop".
const readline = require('readline')
const { setTimeout: sleep } = require('timers/promises')
const { serveRcon } = require('../shared/rcon')
const { runCommand } = require('./commands')

async function stopAsTheWrapper (game) {
  const delay = Number(process.env.STOP_SERVER_ANNOUNCE_DELAY || 0)
  if (delay > 0) {
    await runCommand(game, `say Server shutting down in ${delay} seconds`)
    await sleep(delay * 1000)
  }
  setTimeout(() => process.exit(137), Number(process.env.STOP_DURATION || 60) * 1000)
  await game.stop()
}

function serveConsole (game) {
  const { properties, isOn } = game.settings
  if (isOn('enable-rcon') && properties['rcon.password']) {
    const run = (line) => {
      console.log('rcon: ' + line)
      return runCommand(game, line)
    }
    serveRcon(properties['rcon.port'], properties['rcon.password'], run, properties['server-ip'] || undefined)
  }
  readline.createInterface({ input: process.stdin }).on('line', async (line) => console.log(await runCommand(game, line)))
  process.removeAllListeners('SIGTERM').on('SIGTERM', () => stopAsTheWrapper(game))
}

module.exports = { serveConsole }

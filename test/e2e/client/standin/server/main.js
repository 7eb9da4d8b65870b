// A stand-in for the image itzg/minecraft-server: its steps of a start, and then a game that obeys the files. It runs no Java and no jar.
const { fatal } = require('../shared/env')
const { prepare } = require('./prepare')
const { readSettings } = require('./settings')
const { startGame, startPlugins } = require('./game')
const { serveConsole } = require('./console')

async function main () {
  const image = await prepare()
  const game = await startGame(readSettings(image))
  serveConsole(game)
  await startPlugins(game)
  console.log(`Done (${process.uptime().toFixed(3)}s)! For help, type "help"`)
}

// The first process of a container ignores a signal that it has no handler for. Until the game runs, there is nothing to save.
process.on('SIGTERM', () => process.exit(143))
main().catch((error) => fatal(error.stack))

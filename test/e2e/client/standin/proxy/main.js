// A stand-in for the image itzg/mc-proxy: its start-up steps in their order, and then Velocity or BungeeCord.
// It downloads no proxy. Where the image downloads a default file, it writes the program's defaults.
const crypto = require('crypto')
const fs = require('fs')
const readline = require('readline')
const { copyAll } = require('../shared/copy')
const { isTrue, isFalse, log, fatal, rooted } = require('../shared/env')
const { readConfig, writeDefault } = require('../shared/formats')
const { applyPatches } = require('../shared/patches')
const { serveRcon } = require('../shared/rcon')
const { sync, interpolateInPlace } = require('../shared/sync')
const { MODERN } = require('../shared/version')
const { BungeeCord } = require('./bungee')
const { Velocity } = require('./velocity')
const bungeeConfig = require('./bungeeconfig')
const velocityConfig = require('./velocityconfig')

const { env } = process
const home = rooted('/server')

const families = {
  velocity: { Program: Velocity, config: velocityConfig, rconFile: 'plugins/velocircon/rcon.yml' },
  bungeecord: { Program: BungeeCord, config: bungeeConfig, rconFile: 'plugins/bungee-rcon/config.yml' }
}

function resolveFamily () {
  const type = env.TYPE || 'BUNGEECORD'
  log('Resolving type given ' + type)
  switch (type.toUpperCase()) {
    case 'VELOCITY':
      return families.velocity
    case 'BUNGEECORD':
    case 'WATERFALL':
      return families.bungeecord
    case 'CUSTOM':
      if (!env.BUNGEE_JAR_URL && !env.BUNGEE_JAR_FILE) fatal('BUNGEE_JAR_URL is not properly set to a URL or existing jar file')
      return families[env.CUSTOM_FAMILY] ?? families.bungeecord
    default:
      fatal(`Invalid type: '${type}'`)
  }
}

async function installPlugins (family) {
  if (isTrue(env.REMOVE_OLD_PLUGINS) || isTrue(env.REMOVE_OLD_MODS)) fs.rmSync('plugins', { recursive: true, force: true })
  fs.mkdirSync('plugins', { recursive: true })
  sync(rooted('/plugins'), 'plugins', { skipNewer: true, interpolating: false })
  if (env.PLUGINS) await copyAll(env.PLUGINS, 'plugins')
  if (env.MODRINTH_PROJECTS && env.MINECRAFT_VERSION === undefined) fatal('plugins via MODRINTH_PROJECTS require MINECRAFT_VERSION')
  // The image writes this file once, so a later password does not reach it.
  if (isTrue(env.ENABLE_RCON)) writeDefault(family.rconFile, { port: Number(env.RCON_PORT || 25575), password: env.RCON_PASSWORD ?? '' })
}

function processConfigs (family) {
  sync(rooted('/config'), home)
  if (isFalse(env.SKIP_DOWNLOAD_DEFAULTS || 'false')) writeDefault(family.config.file, family.config.defaultFile)
  const needsSecret = family === families.velocity && !fs.existsSync(velocityConfig.secretFile)
  if (needsSecret) fs.writeFileSync(velocityConfig.secretFile, crypto.randomBytes(16).toString('hex'))
  if (isTrue(env.REPLACE_ENV_VARIABLES)) interpolateInPlace(home)
  if (env.PATCH_DEFINITIONS !== undefined) applyPatches(env.PATCH_DEFINITIONS)
}

async function startPlugins (family, proxy) {
  if (isTrue(env.ENABLE_RCON)) {
    const { port, password } = readConfig(family.rconFile)
    serveRcon(port, password, async (line) => await proxy.command(line) ?? '')
  }
  if (fs.readdirSync('plugins').some((name) => /geyser.*\.jar$/i.test(name))) {
    const admit = (name) => proxy.admitted.add(name)
    await require('../geyser').start({ pluginsDir: home + '/plugins', javaPort: proxy.port, properties: {}, version: MODERN, admit })
  }
}

// Both programs read their console only once they listen, and run on when it is closed.
async function readConsole (proxy) {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    if (line.trim() === '') continue
    const answer = await proxy.command(line.trim())
    if (answer) proxy.log(answer)
  }
}

async function main () {
  fs.mkdirSync(home, { recursive: true })
  process.chdir(home)
  const family = resolveFamily()
  await installPlugins(family)
  processConfigs(family)

  const proxy = new family.Program()
  process.on('SIGTERM', () => proxy.shutDown(proxy.stopReason))
  await proxy.start()
  await startPlugins(family, proxy)
  await readConsole(proxy)
}

main().catch((error) => fatal(error.message))

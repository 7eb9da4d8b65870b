// What the image does before it starts the game, in its order.
const fs = require('fs')
const path = require('path')
const { isTrue, isFalse, list, fatal, rooted } = require('../shared/env')
const { copyAll } = require('../shared/copy')
const { writeConfig, writeDefault } = require('../shared/formats')
const { applyPatches } = require('../shared/patches')
const { sync, interpolateInPlace } = require('../shared/sync')
const { defaultFiles } = require('./defaults')
const { importWorld } = require('./importworld')
const { PlayerList } = require('./playerlist')
const { writeProperties } = require('./properties')

const { env } = process
const paperTypes = ['PAPER', 'FOLIA', 'PURPUR', 'PUFFERFISH', 'LEAF']
const modTypes = ['FABRIC', 'QUILT', 'FORGE', 'NEOFORGE']

function describeImage () {
  const type = (env.TYPE || 'VANILLA').toUpperCase()
  const isPaper = paperTypes.includes(type)
  const isSpigot = isPaper || type === 'SPIGOT'
  return { dir: rooted('/data'), type, version: env.VERSION || 'LATEST', isPaper, isSpigot }
}

function checkEula ({ dir }) {
  const file = path.join(dir, 'eula.txt')
  if (fs.existsSync(file)) return
  if (!isTrue(env.EULA)) fatal('Please accept the Minecraft EULA by setting EULA=TRUE')
  writeConfig(file, { eula: env.EULA.toLowerCase() }, 'properties')
}

async function installWorld (image) {
  const level = path.resolve(image.dir, rooted(env.LEVEL || 'world'))
  if (env.WORLD && (isTrue(env.FORCE_WORLD_COPY) || !fs.existsSync(level))) await importWorld(env.WORLD, level)
  await copyAll(env.DATAPACKS, path.join(level, 'datapacks'))
}

async function installPlugins (image) {
  if (image.isSpigot) {
    await copyAll(env.PLUGINS, path.join(image.dir, 'plugins'))
    sync(rooted(env.COPY_PLUGINS_SRC || '/plugins'), path.join(image.dir, 'plugins'))
  }
  if (modTypes.includes(image.type)) {
    await copyAll(env.MODS, path.join(image.dir, 'mods'))
    sync(rooted(env.COPY_MODS_SRC || '/mods'), path.join(image.dir, 'mods'))
  }
}

// addDefaults stands for the image's download of whole default files, which it has for Paper and Folia.
async function addDefaults (image) {
  if (['PAPER', 'FOLIA'].includes(image.type) && !isTrue(env.SKIP_DOWNLOAD_DEFAULTS)) {
    for (const [name, content] of Object.entries(defaultFiles(image))) writeDefault(path.join(image.dir, name), content)
  }
  await copyAll(env.APPLY_EXTRA_FILES || env.DOWNLOAD_EXTRA_CONFIGS, image.dir)
}

function writeUsers (players, names, existing) {
  if (names === undefined || (existing === 'SKIP' && fs.existsSync(players.file))) return
  if (existing === 'SYNCHRONIZE') players.clear()
  for (const name of list(names)) players.add(name)
}

async function prepare () {
  process.umask(0o002)
  const image = describeImage()
  checkEula(image)
  await installWorld(image)
  await installPlugins(image)
  sync(rooted(env.COPY_CONFIG_SRC || '/config'), rooted(env.COPY_CONFIG_DEST || '/data/config'))
  writeProperties(image)
  if (!isFalse(env.REPLACE_ENV_IN_PLACE || env.REPLACE_ENV_VARIABLES || false)) interpolateInPlace(image.dir)
  await addDefaults(image)
  if (env.PATCH_DEFINITIONS) applyPatches(path.resolve(image.dir, env.PATCH_DEFINITIONS))
  writeUsers(PlayerList.ops(image.dir), env.OPS, env.EXISTING_OPS_FILE)
  writeUsers(PlayerList.whitelist(image.dir), env.WHITELIST, env.EXISTING_WHITELIST_FILE)
  return image
}

module.exports = { prepare }

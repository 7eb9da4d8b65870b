// The image's edit of server.properties. A property that no variable names stays as it is.
const crypto = require('crypto')
const fs = require('fs')
const path = require('path')
const { isTrue, isFalse, rooted } = require('../shared/env')
const { readConfig, writeConfig } = require('../shared/formats')

const { env } = process

// variables has the properties that the stand-in's game reads, and a few that people often set.
const variables = {
  ACCEPTS_TRANSFERS: 'accepts-transfers',
  DIFFICULTY: 'difficulty',
  ENABLE_RCON: 'enable-rcon',
  ENABLE_STATUS: 'enable-status',
  ENFORCE_SECURE_PROFILE: 'enforce-secure-profile',
  ENFORCE_WHITELIST: 'enforce-whitelist',
  LEVEL: 'level-name',
  MAX_PLAYERS: 'max-players',
  MODE: 'gamemode',
  MOTD: 'motd',
  ONLINE_MODE: 'online-mode',
  PVP: 'pvp',
  SEED: 'level-seed',
  SERVER_IP: 'server-ip',
  SERVER_PORT: 'server-port',
  VIEW_DISTANCE: 'view-distance'
}

function fromVariables () {
  const properties = {}
  for (const [variable, key] of Object.entries(variables)) {
    const value = env[variable]
    if (value !== undefined) properties[key] = /^(true|false)$/i.test(value) ? value.toLowerCase() : value
  }
  return properties
}

function rconProperties () {
  if (!isTrue(env.ENABLE_RCON || true)) return {}
  const inFile = env.RCON_PASSWORD_FILE && fs.readFileSync(rooted(env.RCON_PASSWORD_FILE), 'utf8').trimEnd()
  const password = inFile ?? env.RCON_PASSWORD ?? crypto.randomBytes(12).toString('hex')
  return { 'enable-rcon': 'true', 'rcon.port': env.RCON_PORT || '25575', 'rcon.password': password }
}

// The image turns the whitelist off only in a file that it makes, or when it is told to.
function whitelistProperties (isNew) {
  if (env.WHITELIST || env.WHITELIST_FILE || isTrue(env.ENABLE_WHITELIST)) return { 'white-list': 'true', 'enforce-whitelist': 'true' }
  return isNew || isFalse(env.ENABLE_WHITELIST) ? { 'white-list': 'false' } : {}
}

function customProperties () {
  const entries = [...(env.CUSTOM_SERVER_PROPERTIES ?? '').matchAll(/^([^=\n]+)=(.*)$/gm)]
  return Object.fromEntries(entries.map(([, key, value]) => [key, value]))
}

function writeProperties ({ dir }) {
  const file = path.join(dir, 'server.properties')
  const isNew = !fs.existsSync(file)
  if (isTrue(env.SKIP_SERVER_PROPERTIES) || !(isNew || isTrue(env.OVERRIDE_SERVER_PROPERTIES || true))) return
  writeConfig(file, { ...readConfig(file), ...fromVariables(), ...rconProperties(), ...whitelistProperties(isNew), ...customProperties() })
}

module.exports = { writeProperties }

// velocity.toml, as Velocity migrates, reads and validates it.
const fs = require('fs')
const { rooted } = require('../shared/env')
const { readConfig, writeConfig } = require('../shared/formats')
const { parseAddress } = require('./backend')
const { setting } = require('./proxy')

const file = 'velocity.toml'
const secretFile = 'forwarding.secret'

// Velocity uses these examples for a table that is missing.
const exampleServers = { lobby: '127.0.0.1:30066', factions: '127.0.0.1:30067', minigames: '127.0.0.1:30068' }
const exampleForcedHosts = Object.fromEntries(Object.keys(exampleServers).map((name) => [name + '.example.com', [name]]))

const defaultFile = {
  'config-version': '2.7',
  bind: '0.0.0.0:25565',
  motd: '<#09add3>A Velocity Server',
  'show-max-players': 500,
  'online-mode': true,
  'player-info-forwarding-mode': 'NONE',
  'forwarding-secret-file': secretFile,
  'ping-passthrough': 'DISABLED',
  servers: { ...exampleServers, try: ['lobby'] },
  'forced-hosts': exampleForcedHosts,
  advanced: {
    'compression-threshold': 256,
    'login-ratelimit': 3000,
    'connection-timeout': 5000,
    'read-timeout': 30000,
    'haproxy-protocol': false,
    'failover-on-unexpected-server-disconnect': true,
    'accepts-transfers': false
  }
}

// These are the parts of a backend's answer that each value of ping-passthrough passes on.
const passedParts = {
  disabled: [],
  mods: ['modinfo'],
  description: ['description', 'modinfo'],
  all: ['version', 'players', 'description', 'favicon', 'modinfo']
}

// migrate overwrites two settings of a file that is old, or that does not say its version.
function migrate (toml) {
  const version = Number(setting(toml, 'config-version', '1.0')) || 1
  if (version >= 2.7) return
  if (version < 2) toml['forwarding-secret-file'] = secretFile
  toml.advanced = { ...toml.advanced, 'accepts-transfers': false }
  toml['config-version'] = '2.7'
  writeConfig(file, toml)
}

function oneOf (toml, key, values) {
  const value = setting(toml, key, defaultFile[key]).toLowerCase()
  if (!values.includes(value)) throw new Error(`No enum constant ${value} for ${key}`)
  return value
}

function readPassthrough (toml) {
  const value = toml['ping-passthrough']
  if (typeof value === 'object') return passedParts.all.filter((part) => setting(value, part, false))
  return passedParts[oneOf(toml, 'ping-passthrough', Object.keys(passedParts))]
}

function readSecret (toml) {
  if (process.env.VELOCITY_FORWARDING_SECRET) return process.env.VELOCITY_FORWARDING_SECRET
  const path = rooted(setting(toml, 'forwarding-secret-file', secretFile))
  if (!fs.existsSync(path)) throw new Error('The forwarding-secret-file does not exist.')
  return fs.readFileSync(path, 'utf8').replace(/[\r\n]/g, '')
}

function readServers (table) {
  return Object.entries(table).filter(([name]) => name !== 'try').map(([name, address]) => {
    if (typeof address !== 'string') throw new Error(`Server entry ${name} is not a string!`)
    return { name, ...parseAddress(address) }
  })
}

function readForcedHosts (table) {
  return new Map(Object.entries(table).map(([host, names]) => {
    if (typeof names !== 'string' && !Array.isArray(names)) throw new Error(`Invalid value of ${host} in forced hosts!`)
    return [host.toLowerCase(), [names].flat()]
  }))
}

// read throws at a file that Velocity cannot read.
function read () {
  if (!fs.existsSync(file)) writeConfig(file, defaultFile)
  const toml = readConfig(file)
  migrate(toml)
  const top = (key) => setting(toml, key, defaultFile[key])
  const advanced = (key) => setting(top('advanced'), key, defaultFile.advanced[key])
  const config = {
    bind: parseAddress(top('bind')),
    motd: top('motd').replace(/<[^>]*>/g, ''),
    showMaxPlayers: top('show-max-players'),
    onlineMode: top('online-mode'),
    forwardingMode: oneOf(toml, 'player-info-forwarding-mode', ['none', 'legacy', 'bungeeguard', 'modern']),
    secret: readSecret(toml),
    passedParts: readPassthrough(toml),
    servers: readServers(top('servers')),
    try: setting(top('servers'), 'try', ['lobby']),
    forcedHosts: readForcedHosts(top('forced-hosts')),
    compressionThreshold: advanced('compression-threshold'),
    loginRatelimit: advanced('login-ratelimit'),
    connectTimeout: advanced('connection-timeout'),
    readTimeout: advanced('read-timeout'),
    proxyProtocol: advanced('haproxy-protocol'),
    failover: advanced('failover-on-unexpected-server-disconnect'),
    acceptsTransfers: advanced('accepts-transfers')
  }
  if (config.forwardingMode === 'modern' && config.secret === '') throw new Error('The forwarding-secret file must not be empty.')
  return config
}

// problemsOf returns what keeps Velocity from using a file that it has read.
function problemsOf (config) {
  const isUnknown = (name) => !config.servers.some((server) => server.name === name)
  const problems = config.try.filter(isUnknown).map((name) => `Fallback server ${name} is not registered in your configuration!`)
  for (const [host, names] of config.forcedHosts) {
    if (names.length === 0) problems.push(`Forced host '${host}' does not contain any servers`)
    problems.push(...names.filter(isUnknown).map((name) => `Server '${name}' for forced host '${host}' does not exist`))
  }
  if (config.compressionThreshold < -1) problems.push(`Invalid compression threshold ${config.compressionThreshold}`)
  if (config.loginRatelimit < 0) problems.push(`Invalid login ratelimit ${config.loginRatelimit}ms`)
  return problems
}

module.exports = { file, secretFile, defaultFile, read, problemsOf }

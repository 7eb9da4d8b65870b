// config.yml, as BungeeCord reads it. It adds each default that it uses to the file, and saves that at every load.
const { readConfig, writeConfig } = require('../shared/formats')
const { parseAddress } = require('./backend')
const { setting } = require('./proxy')

const file = 'config.yml'

const defaultListener = {
  host: '0.0.0.0:25577',
  motd: '&1Another Bungee server',
  max_players: 1,
  force_default_server: false,
  forced_hosts: { 'pvp.md-5.net': 'pvp' },
  priorities: ['lobby'],
  ping_passthrough: false,
  proxy_protocol: false
}
const defaultServer = { address: 'localhost:25565', motd: '&1Just another BungeeCord - Forced Host', restricted: false }
const defaultFile = {
  listeners: [defaultListener],
  servers: { lobby: defaultServer },
  online_mode: true,
  ip_forward: false,
  player_limit: -1,
  timeout: 30000,
  server_connect_timeout: 5000,
  connection_throttle: 4000,
  connection_throttle_limit: 3,
  network_compression_threshold: 256,
  reject_transfers: false
}

function fillIn (table, defaults) {
  for (const [key, fallback] of Object.entries(defaults)) table[key] = setting(table, key, structuredClone(fallback))
}

function readListener (table) {
  fillIn(table, defaultListener)
  if (table.priorities.length === 0) table.priorities = ['lobby']
  const forcedHosts = Object.keys(table.forced_hosts).map((host) => [host.toLowerCase(), setting(table.forced_hosts, host, '')])
  return {
    ...parseAddress(table.host),
    motd: table.motd,
    maxPlayers: table.max_players,
    forceDefault: table.force_default_server,
    forcedHosts: new Map(forcedHosts),
    priorities: table.priorities,
    pingPassthrough: table.ping_passthrough,
    proxyProtocol: table.proxy_protocol
  }
}

function readServer ([name, table]) {
  fillIn(table, defaultServer)
  return { name, ...parseAddress(table.address), motd: table.motd, restricted: table.restricted }
}

// read throws at a file that BungeeCord cannot use.
function read () {
  const yaml = readConfig(file)
  fillIn(yaml, defaultFile)
  const config = {
    listeners: yaml.listeners.map(readListener),
    servers: Object.entries(yaml.servers).map(readServer),
    onlineMode: yaml.online_mode,
    ipForward: yaml.ip_forward,
    playerLimit: yaml.player_limit,
    readTimeout: yaml.timeout,
    connectTimeout: yaml.server_connect_timeout,
    throttle: yaml.connection_throttle,
    throttleLimit: yaml.connection_throttle_limit,
    compressionThreshold: yaml.network_compression_threshold,
    rejectTransfers: yaml.reject_transfers
  }
  writeConfig(file, yaml)
  if (config.listeners.length === 0) throw new Error('No listeners defined.')
  if (config.servers.length === 0) throw new Error('No servers defined')
  return config
}

module.exports = { file, defaultFile, read }

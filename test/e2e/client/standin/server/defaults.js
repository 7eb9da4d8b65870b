// The game's defaults, of the settings that the stand-in reads and of a few for patches to find.
const { isBefore } = require('../shared/version')

function defaultProperties ({ version }) {
  return {
    'accepts-transfers': 'false',
    'enable-rcon': 'false',
    'enable-status': 'true',
    'enforce-whitelist': 'false',
    gamemode: 'survival',
    'level-name': 'world',
    'max-players': '20',
    motd: 'A Minecraft Server',
    'online-mode': 'true',
    'rcon.password': '',
    'rcon.port': '25575',
    'server-ip': '',
    'server-port': '25565',
    'white-list': String(!isBefore(version, '26.3'))
  }
}

// defaultFiles has the other files that a server of this type and version reads, by name.
function defaultFiles ({ isSpigot, isPaper, version }) {
  const files = {}
  if (isSpigot) {
    files['bukkit.yml'] = { settings: { 'allow-end': true, 'connection-throttle': 4000 }, 'spawn-limits': { monsters: 70, animals: 10 } }
    files['spigot.yml'] = { settings: { bungeecord: false, 'timeout-time': 60 } }
  }
  if (isPaper && !isBefore(version, '1.19')) {
    files['config/paper-global.yml'] = {
      messages: { kick: { 'connection-throttle': 'Connection throttled! Please wait before reconnecting.' } },
      proxies: { 'proxy-protocol': false, velocity: { enabled: false, 'online-mode': !isBefore(version, '1.20.5'), secret: '' } }
    }
  }
  return files
}

module.exports = { defaultProperties, defaultFiles }

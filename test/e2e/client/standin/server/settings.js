// What the game makes of its files. From here on, no variable of the image counts.
const path = require('path')
const { rooted } = require('../shared/env')
const { readConfig, writeConfig } = require('../shared/formats')
const { defaultProperties, defaultFiles } = require('./defaults')

const isTable = (value) => typeof value === 'object' && value !== null && !Array.isArray(value)

function withDefaults (stored, defaults) {
  if (!isTable(defaults) || !isTable(stored)) return stored ?? defaults
  const merged = { ...stored }
  for (const key of Object.keys(defaults)) merged[key] = withDefaults(stored[key], defaults[key])
  return merged
}

// load writes the file back with its gaps filled, as the game does. That makes it newer than any source in /config.
function load (file, defaults) {
  const content = withDefaults(readConfig(file), defaults)
  writeConfig(file, content)
  return content
}

function readSettings (image) {
  if (readConfig(path.join(image.dir, 'eula.txt'), 'properties').eula !== 'true') {
    throw new Error('You need to agree to the EULA in order to run the server.')
  }
  const propertiesFile = path.join(image.dir, 'server.properties')
  const properties = load(propertiesFile, defaultProperties(image))
  const files = {}
  for (const [name, defaults] of Object.entries(defaultFiles(image))) files[name] = load(path.join(image.dir, name), defaults)

  const paper = files['config/paper-global.yml']
  const velocity = paper?.proxies.velocity
  const velocitySecret = velocity?.enabled ? String(velocity.secret) : ''
  const bungeecord = files['spigot.yml']?.settings.bungeecord === true
  const isBehindProxy = bungeecord || velocitySecret !== ''
  return {
    ...image,
    properties,
    isOn: (key) => properties[key].toLowerCase() === 'true',
    setProperty (key, value) {
      properties[key] = String(value)
      writeConfig(propertiesFile, properties)
    },
    level: path.resolve(image.dir, rooted(properties['level-name'])),
    maxPlayers: Number(properties['max-players']),
    proxyProtocol: paper?.proxies['proxy-protocol'] === true,
    velocitySecret,
    bungeecord,
    throttleMillis: isBehindProxy ? -1 : files['bukkit.yml']?.settings['connection-throttle'] ?? -1,
    throttleMessage: paper?.messages.kick['connection-throttle'] ?? 'Connection throttled! Please wait before reconnecting.'
  }
}

module.exports = { readSettings }

// The game's text components, which are JSON in a login and NBT after it.
const nbt = require('prismarine-nbt')

function flatten (component) {
  if (Array.isArray(component)) return component.map(flatten).join('')
  if (typeof component !== 'object') return String(component)
  return (component.text ?? component.translate ?? '') + flatten(component.extra ?? [])
}

// reasonOf returns the plain text of a disconnect packet.
function reasonOf (packet) {
  const { reason } = packet.fields()
  return flatten(packet.state === 'login' ? JSON.parse(reason) : nbt.simplify(reason))
}

const componentFor = (state, text) => state === 'login' ? JSON.stringify({ text }) : nbt.comp({ text: nbt.string(text) })

// disconnect ends a player's connection with a reason.
function disconnect (connection, text) {
  const name = connection.writing === 'play' ? 'kick_disconnect' : 'disconnect'
  connection.write(name, { reason: componentFor(connection.writing, text) })
  connection.close()
}

module.exports = { reasonOf, componentFor, disconnect }

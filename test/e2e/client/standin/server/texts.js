// The game's own English texts, from minecraft-data.
const { MODERN } = require('../shared/version')

function text (key, ...values) {
  const template = require('minecraft-data')(MODERN).language[key]
  let next = 0
  return template.replace(/%(?:(\d)\$)?s/g, (_, position) => values[position ? position - 1 : next++])
}

module.exports = { text }

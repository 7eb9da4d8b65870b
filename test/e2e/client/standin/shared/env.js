// The images' variables, their log, and the placeholders in users' files.
const fs = require('fs')
const path = require('path')

const isTrue = (text) => ['true', 'yes', 'on', '1'].includes(String(text).toLowerCase())
const isFalse = (text) => ['false', 'no', 'off', '0'].includes(String(text).toLowerCase())
const list = (text = '') => text.split(/[,\n]/).map((item) => item.trim()).filter(Boolean)
const log = (text) => console.log('[init] ' + text)

function fatal (text) {
  console.error('[init] [ERROR] ' + text)
  process.exit(1)
}

// rooted finds a container's absolute path. Outside a container, STANDIN_ROOT names the folder that plays its root.
function rooted (file) {
  const root = process.env.STANDIN_ROOT
  if (!root || !path.isAbsolute(file) || file.startsWith(root + '/')) return file
  return path.join(root, file)
}

function placeholderValue (name) {
  const file = process.env[name + '_FILE']
  return file === undefined ? process.env[name] : fs.readFileSync(rooted(file), 'utf8').trim()
}

// interpolate fills in ${CFG_NAME}. A placeholder without a variable stays, and is listed as missing.
function interpolate (template) {
  const prefix = process.env.REPLACE_ENV_VARIABLE_PREFIX ?? 'CFG_'
  const missing = []
  const text = template.replace(/\$\{([^}]+)}/g, (placeholder, name) => {
    if (!name.startsWith(prefix)) return placeholder
    const value = placeholderValue(name)
    if (value === undefined) missing.push(name)
    return value ?? placeholder
  })
  return { text, missing }
}

module.exports = { isTrue, isFalse, list, log, fatal, rooted, interpolate }

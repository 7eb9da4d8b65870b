// Reads and writes configuration files, in the format that their suffix names.
const fs = require('fs')
const path = require('path')

const escapes = { n: '\n', r: '\r', t: '\t' }

function unescapeProperty (text) {
  return text.replace(/\\(u[0-9a-f]{4}|.)/gi, (_, code) => {
    return code.length > 1 ? String.fromCharCode(parseInt(code.slice(1), 16)) : escapes[code] ?? code
  })
}

function parseProperties (text) {
  const properties = {}
  for (const line of text.split(/\r?\n/)) {
    const entry = line.match(/^\s*([^#!\s=:][^\s=:]*)\s*[=:]?\s*(.*)$/)
    if (entry) properties[entry[1]] = unescapeProperty(entry[2])
  }
  return properties
}

function stringifyProperties (properties) {
  const escape = (value) => String(value).replace(/[\\=:#!]/g, '\\$&').replaceAll('\n', '\\n')
  return Object.entries(properties).map(([key, value]) => `${key}=${escape(value)}\n`).join('')
}

// A library is loaded only for a file that needs it, which keeps a start short.
const formats = {
  yml: () => require('yaml'),
  yaml: () => require('yaml'),
  toml: () => require('smol-toml'),
  json: () => ({ parse: JSON.parse, stringify: (value) => JSON.stringify(value, null, 2) + '\n' }),
  properties: () => ({ parse: parseProperties, stringify: stringifyProperties })
}

const suffixOf = (file) => path.extname(file).slice(1)
const isFormat = (name) => Object.hasOwn(formats, name)

// readConfig returns {} for a file that is missing or empty.
function readConfig (file, format = suffixOf(file)) {
  const text = fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : ''
  if (text.trim() === '') return {}
  return formats[format]().parse(text) ?? {}
}

function writeConfig (file, value, format = suffixOf(file)) {
  const text = formats[format]().stringify(value)
  fs.mkdirSync(path.dirname(file), { recursive: true })
  fs.writeFileSync(file, text)
}

function writeDefault (file, value) {
  if (!fs.existsSync(file)) writeConfig(file, value)
}

module.exports = { readConfig, writeConfig, writeDefault, suffixOf, isFormat }

// PATCH_DEFINITIONS: $set, $put and $add, at JSON paths that are made of keys and indexes.
const fs = require('fs')
const path = require('path')
const { isTrue, log, rooted, interpolate } = require('./env')
const { readConfig, writeConfig, suffixOf, isFormat } = require('./formats')

function readPatches (source) {
  const read = (file) => JSON.parse(fs.readFileSync(file, 'utf8'))
  if (fs.statSync(source).isDirectory()) {
    return fs.readdirSync(source).filter((name) => name.endsWith('.json')).map((name) => read(path.join(source, name)))
  }
  const content = read(source)
  return content.patches ?? [content]
}

function keysOf (jsonPath) {
  const step = /\.([^.[*]+)|\[['"]([^'"]+)['"]]|\[(\d+)]/g
  if (jsonPath.replace(step, '') !== '$') throw new Error(`the stand-in cannot follow the path ${jsonPath}`)
  return [...jsonPath.matchAll(step)].map((match) => match[1] ?? match[2] ?? match[3])
}

function valueAt (document, keys, jsonPath) {
  let value = document
  for (const key of keys) {
    if (value?.[key] === undefined) throw new Error(`Missing property in path ${jsonPath}`)
    value = value[key]
  }
  return value
}

function narrow (text) {
  if (text.trim() !== '' && !isNaN(text)) return Number(text)
  return /^(true|false|yes|no)$/i.test(text) ? isTrue(text) : text
}

function convert (text, type = 'string') {
  if (type.startsWith('list of ')) return text.split(/\s*,\s*/).map((item) => convert(item, type.slice('list of '.length)))
  const converters = { int: Number, float: Number, bool: isTrue, auto: narrow }
  return (converters[type] ?? String)(text)
}

const operations = {
  $set (document, args, value) {
    const keys = keysOf(args.path)
    valueAt(document, keys, args.path)
    valueAt(document, keys.slice(0, -1), args.path)[keys.at(-1)] = value
  },
  $put (document, args, value) {
    valueAt(document, keysOf(args.path), args.path)[args.key] = value
  },
  $add (document, args, value) {
    valueAt(document, keysOf(args.path), args.path).push(value)
  }
}

function applyOperation (document, operation) {
  const [[name, args]] = Object.entries(operation)
  if (typeof args.value !== 'string') return operations[name](document, args, args.value)
  const { text, missing } = interpolate(args.value)
  if (missing.length > 0) return log(`Unable to patch ${args.path} due to missing environment variables: ${missing}`)
  operations[name](document, args, convert(text, args['value-type']))
}

// applyPatches passes over a file that is missing, and throws at a path that is.
function applyPatches (source) {
  for (const patch of readPatches(rooted(source))) {
    const file = rooted(interpolate(patch.file).text)
    const format = patch['file-format'] ?? suffixOf(file)
    if (!fs.existsSync(file) || !isFormat(format)) {
      log(`Unable to patch ${file}: it is not an existing file of a known format`)
      continue
    }
    const document = readConfig(file, format)
    try {
      for (const operation of patch.ops ?? []) applyOperation(document, operation)
    } catch (error) {
      throw new Error(`Failed to apply patch from ${source} to file ${file}: ${error.message}`)
    }
    writeConfig(file, document, format)
  }
}

module.exports = { applyPatches }

// The images' copy of a mounted folder, such as /config, at each start.
const fs = require('fs')
const path = require('path')
const { isTrue, list, log, interpolate } = require('./env')
const { suffixOf } = require('./formats')

function hasPlaceholders (file) {
  const suffixes = list(process.env.REPLACE_ENV_SUFFIXES || 'yml,yaml,txt,cfg,conf,properties,hjson,json,tml,toml')
  return suffixes.includes(suffixOf(file)) && !list(process.env.REPLACE_ENV_VARIABLES_EXCLUDES).includes(path.basename(file))
}

// filesIn follows links to files, of which a ConfigMap's volume is made, and none to folders.
function filesIn (dir) {
  if (!fs.existsSync(dir)) return []
  return fs.readdirSync(dir, { withFileTypes: true }).flatMap((entry) => {
    const file = path.join(dir, entry.name)
    if (entry.isDirectory()) return filesIn(file)
    return fs.statSync(file, { throwIfNoEntry: false })?.isFile() ? [file] : []
  })
}

function needsCopy (source, target, skipNewer) {
  if (!target) return true
  const age = Math.round(source.mtimeMs) - Math.round(target.mtimeMs)
  if (skipNewer && age < 0) return false
  return age !== 0 || source.size !== target.size
}

function sync (from, to, {
  skipNewer = isTrue(process.env.SYNC_SKIP_NEWER_IN_DESTINATION || true),
  interpolating = isTrue(process.env.REPLACE_ENV_DURING_SYNC || true)
} = {}) {
  for (const source of filesIn(from)) {
    const target = path.join(to, path.relative(from, source))
    const info = fs.statSync(source)
    if (!needsCopy(info, fs.statSync(target, { throwIfNoEntry: false }), skipNewer)) continue
    log(`Copying ${source} -> ${target}`)
    const content = fs.readFileSync(source)
    fs.mkdirSync(path.dirname(target), { recursive: true })
    fs.writeFileSync(target, interpolating && hasPlaceholders(target) ? interpolate(content.toString()).text : content)
    keepTime(target, info)
  }
}

// Only a file's owner may set its time. The images' helper stops there too.
const keepTime = (file, info) => fs.utimesSync(file, info.atime, info.mtime)

function interpolateInPlace (dir) {
  for (const file of filesIn(dir).filter(hasPlaceholders)) {
    const stored = fs.readFileSync(file, 'utf8')
    const { text } = interpolate(stored)
    if (text !== stored) fs.writeFileSync(file, text)
  }
}

module.exports = { sync, interpolateInPlace, filesIn }

// WORLD: a first world from a folder, or from a zip or a tar that may be gzipped.
const fs = require('fs')
const path = require('path')
const zlib = require('zlib')
const { log, rooted } = require('../shared/env')
const { isURL, download } = require('../shared/copy')

function unzip (archive) {
  const files = new Map()
  const end = archive.lastIndexOf('PK\x05\x06', undefined, 'latin1')
  let entry = archive.readUInt32LE(end + 16)
  for (let left = archive.readUInt16LE(end + 10); left > 0; left--) {
    const nameEnd = entry + 46 + archive.readUInt16LE(entry + 28)
    const header = archive.readUInt32LE(entry + 42)
    const start = header + 30 + archive.readUInt16LE(header + 26) + archive.readUInt16LE(header + 28)
    const stored = archive.subarray(start, start + archive.readUInt32LE(entry + 20))
    const isDeflated = archive.readUInt16LE(entry + 10) === 8
    const name = archive.toString('utf8', entry + 46, nameEnd)
    if (!name.endsWith('/')) files.set(name, isDeflated ? zlib.inflateRawSync(stored) : stored)
    entry = nameEnd + archive.readUInt16LE(entry + 30) + archive.readUInt16LE(entry + 32)
  }
  return files
}

function untar (archive) {
  const files = new Map()
  for (let at = 0; archive[at];) {
    const field = (offset, length) => archive.toString('utf8', at + offset, at + offset + length).split('\0')[0]
    const size = parseInt(field(124, 12), 8)
    const isFile = ['', '0'].includes(field(156, 1))
    if (isFile) files.set(path.join(field(345, 155), field(0, 100)), archive.subarray(at + 512, at + 512 + size))
    at += 512 + Math.ceil(size / 512) * 512
  }
  return files
}

function unpack (archive) {
  if (archive.toString('latin1', 0, 2) === 'PK') return unzip(archive)
  return untar(archive[0] === 0x1f ? zlib.gunzipSync(archive) : archive)
}

async function importWorld (source, level) {
  log('Importing the world into ' + level)
  fs.rmSync(level, { recursive: true, force: true })
  if (!isURL(source) && fs.statSync(rooted(source)).isDirectory()) return fs.cpSync(rooted(source), level, { recursive: true })

  const files = unpack(isURL(source) ? await download(source) : fs.readFileSync(rooted(source)))
  const levels = [...files.keys()].filter((name) => path.basename(name) === 'level.dat').sort()
  const chosen = levels[Number(process.env.WORLD_INDEX || 1) - 1]
  if (!chosen) throw new Error('World content is not valid since level.dat could not be found')
  for (const [name, content] of files) {
    const inWorld = path.relative(path.dirname(chosen), name)
    if (inWorld.startsWith('..')) continue
    fs.mkdirSync(path.dirname(path.join(level, inWorld)), { recursive: true })
    fs.writeFileSync(path.join(level, inWorld), content)
  }
}

module.exports = { importWorld }

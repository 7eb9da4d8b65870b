// The images' copy of listed files, such as PLUGINS. An item is a URL, a file or a folder, and "FOLDER<" before it picks a subfolder.
const fs = require('fs')
const path = require('path')
const { list, log, rooted } = require('./env')
const { filesIn } = require('./sync')

const isURL = (source) => /^https?:\/\//.test(source)

async function download (url) {
  const response = await fetch(url)
  if (!response.ok) throw new Error(`Failed to download ${url}: ${response.status}`)
  return Buffer.from(await response.arrayBuffer())
}

function write (file, content) {
  log('Copying to ' + file)
  fs.mkdirSync(path.dirname(file), { recursive: true })
  fs.writeFileSync(file, content)
}

// copyFile replaces a file only with a newer one of another size.
function copyFile (source, target) {
  const existing = fs.statSync(target, { throwIfNoEntry: false })
  const info = fs.statSync(source)
  if (!existing || (existing.size !== info.size && existing.mtimeMs < info.mtimeMs)) write(target, fs.readFileSync(source))
}

async function copyOne (source, toDir) {
  if (isURL(source)) {
    const target = path.join(toDir, path.basename(new URL(source).pathname))
    if (!fs.existsSync(target)) write(target, await download(source))
    return
  }
  const local = rooted(source)
  if (!fs.existsSync(local)) throw new Error(`Source file '${source}' does not exist`)
  if (!fs.statSync(local).isDirectory()) return copyFile(local, path.join(toDir, path.basename(local)))
  for (const file of filesIn(local)) copyFile(file, path.join(toDir, path.relative(local, file)))
}

async function copyAll (items, toDir) {
  for (const item of list(items)) {
    const [source, folder = ''] = item.split('<').reverse()
    await copyOne(source, path.join(toDir, folder))
  }
}

module.exports = { copyAll, isURL, download }

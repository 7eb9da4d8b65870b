// whitelist.json and ops.json. The game goes by UUIDs, which it looks up at Mojang. The stand-in asks nobody, and goes by names.
const fs = require('fs')
const path = require('path')
const { readConfig, writeConfig } = require('../shared/formats')
const { offlineUUID } = require('../shared/forwarding')

class PlayerList {
  static whitelist = (dir) => new PlayerList(path.join(dir, 'whitelist.json'), {})
  static ops = (dir) => new PlayerList(path.join(dir, 'ops.json'), { level: 4, bypassesPlayerLimit: false })

  constructor (file, moreFields) {
    this.file = file
    this.moreFields = moreFields
    this.reload()
  }

  reload () {
    this.entries = fs.existsSync(this.file) ? Array.from(readConfig(this.file)) : []
  }

  find (name) {
    return this.entries.find((entry) => entry.name.toLowerCase() === name.toLowerCase())
  }

  // add and remove return whether the list has changed.
  add (name) {
    if (this.find(name)) return false
    this.store([...this.entries, { uuid: offlineUUID(name), name, ...this.moreFields }])
    return true
  }

  remove (name) {
    const found = this.find(name)
    if (!found) return false
    this.store(this.entries.filter((entry) => entry !== found))
    return true
  }

  clear () {
    this.store([])
  }

  store (entries) {
    this.entries = entries
    writeConfig(this.file, entries)
  }
}

module.exports = { PlayerList }

// As much of the scoreboard as Skerry uses. It is saved with the world, though not in the game's format.
const path = require('path')
const { readConfig, writeConfig } = require('../shared/formats')
const { text } = require('./texts')

class Scoreboard {
  constructor (level) {
    this.file = path.join(level, 'data', 'scoreboard.json')
    const stored = readConfig(this.file)
    this.objectives = new Set(stored.objectives)
    this.holders = new Set(stored.holders)
  }

  save () {
    writeConfig(this.file, { objectives: [...this.objectives], holders: [...this.holders] })
  }

  run (group, action, name, objective, score) {
    switch (`${group} ${action}`) {
      case 'objectives add':
        if (this.objectives.has(name)) return text('commands.scoreboard.objectives.add.duplicate')
        this.objectives.add(name)
        return text('commands.scoreboard.objectives.add.success', `[${name}]`)
      case 'players list':
        if (this.holders.size === 0) return text('commands.scoreboard.players.list.empty')
        return text('commands.scoreboard.players.list.success', this.holders.size, [...this.holders].join(', '))
      case 'players set':
        if (!this.objectives.has(objective)) return text('arguments.objective.notFound', objective)
        this.holders.add(name)
        return text('commands.scoreboard.players.set.success.single', `[${objective}]`, name, score)
      case 'players reset':
        this.holders.delete(name)
        return text('commands.scoreboard.players.reset.all.single', name)
    }
  }
}

module.exports = { Scoreboard }

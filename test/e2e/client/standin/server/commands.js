// The game's commands that Skerry and its tests send, with the game's answers. Each returns undefined for arguments that it cannot take.
const { isBefore } = require('../shared/version')
const { text } = require('./texts')

function selectPlayers (game, selector) {
  return game.players.filter((player) => selector === '@a' || player.username.toLowerCase() === selector?.toLowerCase())
}

function switchWhitelist (game, on) {
  if (game.settings.isOn('white-list') === on) return text(on ? 'commands.whitelist.alreadyOn' : 'commands.whitelist.alreadyOff')
  game.settings.setProperty('white-list', on)
  game.kickUnlisted()
  return text(on ? 'commands.whitelist.enabled' : 'commands.whitelist.disabled')
}

const whitelistActions = {
  on: (game) => switchWhitelist(game, true),
  off: (game) => switchWhitelist(game, false),
  list (game) {
    const names = game.whitelist.entries.map((entry) => entry.name)
    return names.length > 0 ? text('commands.whitelist.list', names.length, names.join(', ')) : text('commands.whitelist.none')
  },
  add: (game, name) => name && text(game.whitelist.add(name) ? 'commands.whitelist.add.success' : 'commands.whitelist.add.failed', name),
  remove (game, name) {
    if (!name) return undefined
    if (!game.whitelist.remove(name)) return text('commands.whitelist.remove.failed')
    game.kickUnlisted()
    return text('commands.whitelist.remove.success', name)
  },
  reload (game) {
    game.whitelist.reload()
    game.kickUnlisted()
    return text('commands.whitelist.reloaded')
  }
}

function switchSaving (game, on) {
  if (game.autosaves === on) return text(on ? 'commands.save.alreadyOn' : 'commands.save.alreadyOff')
  game.autosaves = on
  return text(on ? 'commands.save.enabled' : 'commands.save.disabled')
}

const pick = (table, name) => Object.hasOwn(table, name) ? table[name] : undefined

const commands = {
  whitelist: (game, action, name) => pick(whitelistActions, action)?.(game, name),
  // Floodgate changes the list only after RCON has answered.
  fwhitelist (game, action, gamertag) {
    if (!game.hasPlugin(/floodgate/i) || !['add', 'remove'].includes(action) || !gamertag) return undefined
    setImmediate(() => whitelistActions[action](game, '.' + gamertag))
    return ''
  },
  op: (game, name) => name && text(game.ops.add(name) ? 'commands.op.success' : 'commands.op.failed', name),
  deop (game, name) {
    if (!name) return undefined
    if (!game.ops.remove(name)) return text('commands.deop.failed')
    game.kickUnlisted()
    return text('commands.deop.success', name)
  },
  list (game) {
    const names = game.players.map((player) => player.username)
    return text('commands.list.players', names.length, game.settings.maxPlayers, names.join(', '))
  },
  say (game, ...words) {
    game.squid.broadcast('[Rcon] ' + words.join(' '))
    return ''
  },
  tellraw (game, selector, ...words) {
    const players = selectPlayers(game, selector)
    for (const player of players) player.chat(JSON.parse(words.join(' ')).text)
    return players.length > 0 ? '' : text('argument.entity.notfound.player')
  },
  transfer (game, host, port = '25565', selector) {
    if (!host || isBefore(game.server.mcversion.minecraftVersion, '1.20.5')) return undefined
    const players = selectPlayers(game, selector)
    for (const player of players) player._client.write('transfer', { host, port: Number(port) })
    if (players.length === 0) return text('argument.entity.notfound.player')
    if (players.length === 1) return text('commands.transfer.success.single', players[0].username, host, port)
    return text('commands.transfer.success.multiple', players.length, host, port)
  },
  scoreboard: (game, ...words) => game.scoreboard.run(...words),
  'save-on': (game) => switchSaving(game, true),
  'save-off': (game) => switchSaving(game, false),
  // STALL_ON_SAVE is not the image's. It lets a test catch a backup in the middle.
  async 'save-all' (game) {
    await (process.env.STALL_ON_SAVE ? new Promise(() => {}) : game.save())
    return text('commands.save.saving') + text('commands.save.success')
  },
  stop (game) {
    setImmediate(() => game.stop())
    return text('commands.stop.stopping')
  }
}

async function runCommand (game, line) {
  const [name, ...words] = line.replace(/^\//, '').split(' ')
  const answer = await pick(commands, name)?.(game, ...words)
  return answer ?? text('command.unknown.command') + line + text('command.context.here')
}

module.exports = { runCommand }

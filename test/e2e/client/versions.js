// Usage: node versions.js serve, or node versions.js join HOST:PORT
// "serve" runs a server for each version, and prints "VERSION PORT" for each and then "listening".
// "join" pings and joins a router with each version, by the host names awake.VERSION and asleep.VERSION, and prints each outcome.
const mc = require('minecraft-protocol')
const net = require('net')
const { once } = require('events')

const versions = ['1.8.8', '1.12.2', '1.16.5', '1.20.1', '1.21.4', mc.supportedVersions.at(-1)]
const readTimeout = 30_000

async function serve () {
  for (const version of versions) {
    const server = mc.createServer({ host: '127.0.0.1', port: 0, version, 'online-mode': false, motd: 'up', favicon: 'data:icon' })
    // The game drops a client that answers what it has not asked.
    server.on('connection', (client) => client.on('login_plugin_response', () => client.socket.destroy()))
    server.on('playerJoin', (client) => client.end('welcome'))
    await once(server, 'listening')
    console.log(version, server.socketServer.address().port)
  }
  console.log('listening')
}

// options dial the router whatever the host name, and give up after as much silence as the game does.
function options (router, host, version) {
  const [address, port] = router.split(':')
  const connect = (client) => {
    const socket = net.connect(Number(port), address)
    const silence = setTimeout(() => socket.destroy(new Error('timed out')), readTimeout)
    client.setSocket(socket)
    socket.on('data', () => silence.refresh())
    socket.on('close', () => clearTimeout(silence))
  }
  return { host, port: Number(port), version, username: 'alex', auth: 'offline', connect }
}

async function ping (router, host, version) {
  const answer = await mc.ping(options(router, host, version))
  const sameProtocol = answer.version.protocol === require('minecraft-data')(version).version.version
  return `${answer.description.text} ${answer.favicon} ${sameProtocol}`
}

// join ends at the first packet that the server sends in play.
function join (router, host, version) {
  return new Promise((resolve) => {
    const client = mc.createClient(options(router, host, version))
    client.on('packet', (_, meta) => meta.state === 'play' && resolve('joined'))
    client.on('disconnect', (packet) => resolve('refused ' + packet.reason))
    client.on('error', (error) => resolve('error ' + error.message))
    client.on('end', (reason) => resolve('ended ' + reason))
  })
}

async function visit (router) {
  for (const version of versions) {
    console.log(version, 'awake', await ping(router, 'awake.' + version, version), await join(router, 'awake.' + version, version))
  }
  console.log('send them to sleep')
  await once(process.stdin, 'data')
  const lists = []
  for (const version of versions) {
    lists.push(await ping(router, 'asleep.' + version, version))
  }
  const joins = await Promise.all(versions.map((version) => join(router, 'asleep.' + version, version)))
  versions.forEach((version, i) => console.log(version, 'asleep', lists[i], joins[i]))
  process.exit(0)
}

const [mode, router] = process.argv.slice(2)
mode === 'serve' ? serve() : visit(router)

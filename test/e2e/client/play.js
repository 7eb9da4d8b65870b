// Usage: node play.js HOST:PORT NAME
// Logs in with minecraft-protocol, and prints a line for each event until the connection ends.
const mc = require('minecraft-protocol')

const [address, username] = process.argv.slice(2)
const [host, port] = address.split(':')
const client = mc.createClient({ host, port: Number(port), username, version: '1.12.2', auth: 'offline' })

client.once('position', () => console.log('spawned'))
client.on('keep_alive', () => console.log('keep-alive'))
client.on('error', (error) => console.log('error: ' + error.message))
client.on('disconnect', (packet) => console.log('refused: ' + packet.reason))
client.on('kick_disconnect', (packet) => console.log('kicked: ' + packet.reason))
client.on('end', () => process.exit(0))

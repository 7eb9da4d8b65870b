// One Bedrock player: node bedrock.js HOST PORT. Each line of input is a command, and gets a line "ok ..." or "error ...".
//   join NAME   waits until the Java server has let the player in
//   echo        says something, and waits to hear it from the Java server
//   leave
const readline = require('readline')
const { Client } = require('bedrock-protocol/src/client')
const { bePatient, chatPacket } = require('./standin/geyser/raknet')

const [host, port] = process.argv.slice(2)
const connectTimeout = 60000
let client
let dropped
let echoes = 0

function hear (text) {
  return new Promise((resolve, reject) => {
    client.on('text', ({ message }) => message.includes(text) && resolve(text))
    client.once('error', reject)
    dropped.then((reason) => reject(new Error('dropped: ' + reason)))
  })
}

const commands = {
  join (username) {
    client = new Client({
      host, port: Number(port), username, offline: true, raknetBackend: 'jsp-raknet', useRaknetWorkers: false, connectTimeout, conLog: null
    })
    dropped = new Promise((resolve) => {
      client.once('disconnect', ({ message }) => resolve(message))
      client.once('close', () => resolve('the connection has ended'))
    })
    client.once('loggingIn', () => bePatient(client.connection.raknet.connection))
    client.connect()
    return hear('You have joined')
  },
  echo () {
    echoes++
    const heard = hear('echo-' + echoes)
    client.queue('text', chatPacket('echo-' + echoes))
    return heard
  },
  leave () {
    client.close()
    return 'left'
  }
}

async function main () {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [command, ...words] = line.split(' ')
    try {
      console.log('ok ' + await commands[command](...words))
    } catch (error) {
      console.log('error ' + error.message)
    }
  }
  process.exit(0)
}

main()

// Makes up for what bedrock-protocol's pure JavaScript RakNet lacks. Its native one has to be compiled.
const InetAddress = require('jsp-raknet/js/utils/InetAddress').default

const udpAndIPHeaders = 28
const extraPatienceMillis = 20000

// bedrock-protocol keeps its players by the text of their addresses, which would be the same for all.
InetAddress.prototype.toString = function () { return this.hash }

// bePatient lets a connection be silent for 30 s in place of 10, as a busy machine can stall either end.
function bePatient (connection) {
  const update = connection.update.bind(connection)
  connection.update = (now) => update(now - extraPatienceMillis)
}

// mend takes a bedrock-protocol server that listens.
function mend (server, { mtu, broadcastPort }) {
  const listener = server.raknet.raknet
  // The library admits only a client that has dialled the socket's own port, which a translated one has not.
  const bound = listener.socket.address()
  listener.socket.address = () => ({ ...bound, port: broadcastPort })

  // A client offers an MTU by the length of its first request.
  const answerFirstRequest = listener.handleOpenConnectionRequest1.bind(listener)
  listener.handleOpenConnectionRequest1 = (request) => answerFirstRequest(request.subarray(0, mtu - udpAndIPHeaders))

  const answerSecondRequest = listener.handleOpenConnectionRequest2.bind(listener)
  listener.handleOpenConnectionRequest2 = (request, address) => {
    const answer = answerSecondRequest(request, address)
    const connection = listener.connections.get(address.hash)
    bePatient(connection)
    // The library would close the whole listener.
    connection.disconnect = (reason) => {
      if (listener.connections.delete(address.hash)) server.onCloseConnection(connection, reason)
    }
    return answer
  }
}

// chatPacket is the parameters of the packet "text".
function chatPacket (message) {
  return { type: 'raw', category: 'message_only', needs_translation: false, message, xuid: '', platform_chat_id: '', has_filtered_message: false }
}

module.exports = { mend, bePatient, chatPacket }

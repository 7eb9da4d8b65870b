// throttle returns a function that allows an address limit joins within millis. With millis of 0 or less, it allows all.
function throttle (millis, limit = 1) {
  const attempts = new Map()
  return (address) => {
    if (millis <= 0) return true
    const now = Date.now()
    const recent = (attempts.get(address) ?? []).filter((time) => now - time < millis)
    attempts.set(address, [...recent, now])
    return recent.length < limit
  }
}

module.exports = { throttle }

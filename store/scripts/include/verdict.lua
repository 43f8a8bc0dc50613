-- The reply that store/lease/ledger.c reads. One string costs Redis less than an array.
local function verdict(word, number, wake_ms, limit, payload, events)
    return struct.pack('>Hc0ddddc0c0', #word, word, number, wake_ms, limit, #payload, payload,
        events)
end

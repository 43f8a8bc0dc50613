-- A session's attributes in bulk.
--#include session

local CHUNK = 2000 -- unpack() fails past about 8,000 values

local function call_in_chunks(command, words, first, last)
    for at = first, last, CHUNK do
        redis.call(command, SESSION, unpack(words, at, math.min(at + CHUNK - 1, last)))
    end
end

-- The stored value, or false, of each attribute whose name and new value are in words[first..last].
local function read_values(words, first, last)
    local values = {}
    for at = first, last, CHUNK do
        local names, before = {}, #values
        for i = 1, math.min(CHUNK, last - at + 1) / 2 do
            names[i] = words[at + 2 * i - 2]
        end
        local found = redis.call('HMGET', SESSION, unpack(names))
        for i = 1, #found do
            values[before + i] = found[i]
        end
    end
    return values
end

local function is_attribute(field)
    return string.byte(field) == 34
end

-- `data` as JSON.
local function render()
    local fields, parts, size = redis.call('HGETALL', SESSION), { '{' }, 1
    for i = 1, #fields, 2 do
        if is_attribute(fields[i]) then
            parts[size + 1], parts[size + 2] = fields[i], ':'
            parts[size + 3], parts[size + 4] = fields[i + 1], ','
            size = size + 4
        end
    end
    parts[math.max(size, 2)] = '}'
    return table.concat(parts)
end

-- What an attribute adds to the length of that JSON.
local function weight(field, value)
    return #field + #value + 2
end

-- The bytes and the number of the attributes whose names and values are words[first..last].
local function weigh(words, first, last)
    local bytes = 0
    for i = first, last, 2 do
        bytes = bytes + weight(words[i], words[i + 1])
    end
    return bytes, (last - first + 1) / 2
end

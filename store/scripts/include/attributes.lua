-- A session's attributes in bulk.
--#include session

local CHUNK = 2000 -- unpack() fails past about 8,000 values

local function call_in_chunks(command, words, first, last)
    for at = first, last, CHUNK do
        redis.call(command, SESSION, unpack(words, at, math.min(at + CHUNK - 1, last)))
    end
end

local function is_attribute(field)
    return string.byte(field) == 34
end

-- `data` as JSON, without the attributes whose names are keys of `except`; and how many are in it.
local function render(except)
    local fields, parts, size = redis.call('HGETALL', SESSION), { '{' }, 1
    for i = 1, #fields, 2 do
        local field = fields[i]
        if not except[field] and is_attribute(field) then
            parts[size + 1], parts[size + 2] = field, ':'
            parts[size + 3], parts[size + 4] = fields[i + 1], ','
            size = size + 4
        end
    end
    parts[math.max(size, 2)] = '}'
    return table.concat(parts), (size - 1) / 4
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

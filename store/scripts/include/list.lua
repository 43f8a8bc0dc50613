-- A list with room made for 16, since Lua rebuilds one each time that its length doubles.
local function new_list(first)
    return { first, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil }
end

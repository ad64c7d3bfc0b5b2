-- Who tries next. Callers run all of this under pcall: losing it may cost time or order only.
-- An entry is "mode value verb channel". The queue key scores it by arrival, and the turn key by
-- the server time at which it lapses, which a turn brings forward.
local TURN = 250 -- turn_length in store.hpp

local function leave(entry)
  redis.call('ZREM', queue, entry)
  redis.call('ZREM', turns, entry)
end

-- Every waiter repeats this at each poll, so the keys get time to spare and are seldom extended.
local function join(entry, life, place)
  if redis.call('ZADD', queue, 'NX', place, entry) == 1 then outlive(queue, 2 * life) end
  if redis.call('ZADD', turns, now() + life, entry) == 1 then
    outlive(turns, 2 * life)
  elseif redis.call('PTTL', turns) < life then
    outlive(queue, 2 * life)
    outlive(turns, 2 * life)
  end
end

-- Gives turns, in arrival order, to the entries that fit beside `count` holders of mode `inside`,
-- stopping at `own`. Returns whether the caller fits behind them, and when the first turn ends.
local function give_turns(inside, count, own)
  local function fits(wants)
    if count == 0 then return true end
    return wants == inside and (wants == 's' or count < (tonumber(string.sub(wants, 2)) or 1))
  end
  local index, first_end = 0, nil
  while fits(inside) do
    local entry = redis.call('ZRANGE', queue, index, index)[1]
    if not entry or entry == own then return fits(mode), first_end end
    local wants, waiter, verb, channel = string.match(entry, '^(%S+) (%S+) (s?publish) (%S+)')
    local ends = wants and tonumber(redis.call('ZSCORE', turns, entry)) or 0
    if ends > now() and not fits(wants) then break end
    if ends > now() + TURN then
      -- A count above zero proves nothing, but zero means that its client is gone.
      ends = redis.pcall(verb, channel, waiter) == 0 and 0 or now() + TURN
      redis.call('ZADD', turns, 'XX', ends, entry)
    end
    if ends > now() then
      inside, count, index = wants, count + 1, index + 1
      first_end = math.min(first_end or ends, ends)
    else
      leave(entry)
    end
  end
  return false, first_end
end

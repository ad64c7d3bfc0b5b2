-- ARGV  lease in ms; then, to wait: queue entry or '', its life in ms, its place or 0, and 1 to
--       keep that place without taking the lock
-- Gives a number if granted: the token, or 1. Gives {ms to wait or -1, 1 if the holder is no
-- redislock client, place} if refused, and the holders' mode if they have another number of permits.
--include arguments
local has_waited = ARGV[6] and (ARGV[6] ~= '0' or ARGV[7])
if not (readers or fence or has_waited) and redis.pcall('EXISTS', lock, queue or lock) == 0 then
  redis.call('SET', lock, value, 'PX', ARGV[3])
  return 1
end
local holder, queue_only = redis.call('GET', lock), ARGV[7] == '1'
--include hold
--include queue
local lease, entry, place = tonumber(ARGV[3]), ARGV[4] ~= '' and ARGV[4], tonumber(ARGV[6]) or 0

if holder and holds(holder, value) then
  extend(lease)
  return fence and issue_token() or 1
end

local inside, count = 'x', holder and 1 or 0
local permits = tonumber(string.sub(mode, 2))
local sharing = shared_mode(holder)
if sharing then
  redis.call('ZREMRANGEBYSCORE', readers, 1, now())
  inside, count = sharing, redis.call('ZCARD', readers) - 1
  if count > 0 and permits and inside ~= mode and inside ~= 's' then return inside end
end

local room = not holder or (sharing == mode and (not permits or count < permits))
local turn_end
if room and queue then
  local ran, fits, first_end = pcall(give_turns, inside, count, entry)
  if ran then room, turn_end = fits, first_end end
end

if room then
  if entry then pcall(leave, entry) end
  if queue_only then
    if queue then pcall(give_turns, inside, count) end  -- it cannot use its own
    return {-1, 0, place}
  end
  local token = fence and issue_token() or 1
  if not holder then
    redis.call('SET', lock, value, 'PX', ARGV[3])
    if readers then
      redis.call('DEL', readers)
      redis.call('ZADD', readers, permits and -permits or 0, '=' .. value)
    end
  end
  if readers then extend(lease) end
  return token
end

if entry then
  place = place > 0 and place or now_us()
  pcall(join, entry, tonumber(ARGV[5]), place)
end
local wait = holder and redis.call('PTTL', lock) or -1
if turn_end then
  wait = turn_end - now()
elseif permits and sharing == mode then
  local first = redis.call('ZRANGE', readers, 1, 1, 'WITHSCORES')[2]
  if first then wait = first - now() end
end
return {wait, holder and not string.find(holder, '#', 1, true) and 1 or 0, place}

-- Leans on what instrumentation touches: allocation, realloc, longjmp, deep C recursion and stack buffers.

local function tree(depth)
  return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) }
end
local function size(node)
  return node[1] and 1 + size(node[1]) + size(node[2]) or 1
end
for depth = 4, 16, 4 do print("tree", depth, size(tree(depth))) end

local numbers, seed = {}, 1
for i = 1, 50000 do
  seed = seed * 48271 % 2147483647
  numbers[i] = seed
end
table.sort(numbers, function(a, b) return a > b end)
local text = table.concat(numbers, " ")
print("text", #text, select(2, text:gsub("(%d)%1", string.reverse)), ("%.3f"):format(numbers[7] / 3))

local caught = 0
for i = 1, 100000 do
  local _, thrown = pcall(table.sort, { 3, 2, 1 }, function() error(i) end)
  caught = caught + thrown
end
print("errors", caught)

local function nest() return (("x"):gsub(".", nest)) end
print("overflow", pcall(nest))

local squares = coroutine.wrap(function()
  for i = 1, math.huge do pcall(coroutine.yield, i * i) end
end)
local sum = 0
for _ = 1, 50000 do sum = sum + squares() end
print("coroutines", sum)

print("compiled", load(string.dump(load("return " .. ("(1+"):rep(90) .. "1" .. (")"):rep(90))))())

local finalised = 0
for _ = 1, 1000 do setmetatable({}, { __gc = function() finalised = finalised + 1 end }) end
collectgarbage()
print("finalised", finalised)
print("done")

-- Makes a `print` that adds each call's text to a file, between two marks. Threads can use it too.
return function(path)
  assert(io.open(path, "w")):close()
  return function(...)
    local texts = table.pack(...)
    for i = 1, texts.n do
      texts[i] = tostring(texts[i]) -- which is when an expression is computed
    end
    assert(io.open(path, "a")):write("\2", table.concat(texts, "\t"), "\3"):close()
  end
end

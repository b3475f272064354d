# Adds up gcovr's CSV (file, lines, lines that ran) by top folder, by the folders in it, and in all.
function add(name) {
    lines[name] += $2
    ran[name] += $3
}

NR > 1 {
    depth = split($1, parts, "/")
    add("all")
    add(parts[1] "/")
    if (depth > 2)
        add(parts[1] "/" parts[2] "/")
}

END {
    for (name in lines)
        if (lines[name])
            printf "%-22s %5.1f%% of %5d lines\n", name, 100 * ran[name] / lines[name], lines[name]
}

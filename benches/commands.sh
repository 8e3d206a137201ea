#!/usr/bin/env bash
# Times whole `alberti` processes on generated inputs: small, typical and ten times as large. It prints a Markdown table of
# the seconds and the peak memory of the faster of two runs. It needs GNU time.
#
# Usage: benches/commands.sh [BINARY]
set -euo pipefail
binary=$(realpath "${1:-target/release/alberti}")
directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT
cd "$directory"

# Writes a wavy grid of about $1 triangles.
generate_mesh() {
    awk -v count="$1" 'BEGIN {
        side = int(sqrt(count / 2)) + 1
        for (z = 0; z < side; z++) for (x = 0; x < side; x++)
            print "v", x / side, 0.05 * sin(20 * x / side) * cos(14 * z / side), z / side
        for (z = 1; z < side; z++) for (x = 1; x < side; x++) {
            first = (z - 1) * side + x
            print "f", first, first + side, first + side + 1, first + 1
        }
    }' >input.obj
}

# Writes a floor with $1 boxes and spheres of random sizes, each of which also has the TOML line $2.
generate_shapes() {
    awk -v count="$1" -v extra="${2:-}" 'BEGIN {
        srand(1)
        side = int(sqrt(count - 1)) + 1
        printf "[[object]]\nshape = \"plane\"\nsize = %d\nbody = { type = \"static\" }\n", 3 * side + 8
        for (item = 0; item < count; item++) {
            shape = item % 2 ? "shape = \"box\"\nsize" : "shape = \"sphere\"\nradius"
            printf "[[object]]\n%s = %.2f\n%s\n", shape, 0.4 + 0.5 * rand(), extra
            printf "position = [%.1f, 1, %.1f]\n", 3 * (item % side - side / 2), 3 * (int(item / side) - side / 2)
        }
    }' >input.toml
}

generate_glass() { generate_shapes "$1" 'material = { roughness = 0.1, transmission = 1, thickness = 0.5 }'; }
generate_bodies() { generate_shapes "$1" 'body = { type = "dynamic" }'; }

# Writes $1 shapes, with the groups `start` and `goal` in opposite corners of their floor.
generate_level() {
    generate_shapes "$1"
    awk -v count="$1" 'BEGIN {
        corner = 1.5 * (int(sqrt(count - 1)) + 1) + 2
        printf "[[object]]\nname = \"start\"\nposition = [%.1f, 0, %.1f]\n", -corner, -corner
        printf "[[object]]\nname = \"goal\"\nposition = [%.1f, 0, %.1f]\n", corner, corner
    }' >>input.toml
}

# Writes 2,500 shapes under $1 point lights that reach 4 m each.
generate_lights() {
    generate_shapes 2500
    awk -v count="$1" 'BEGIN {
        srand(2)
        for (item = 0; item < count; item++) {
            printf "[[light]]\ntype = \"point\"\nrange = 4\nshadows = \"off\"\n"
            printf "position = [%.1f, 2.5, %.1f]\n", 150 * rand() - 75, 150 * rand() - 75
        }
    }' >>input.toml
}

# Writes a tile map of $1 × $1, of which a tenth is blocked.
generate_map() {
    awk -v side="$1" 'BEGIN {
        srand(3)
        printf "type octile\nheight %d\nwidth %d\nmap\n", side, side
        for (y = 0; y < side; y++) {
            for (x = 0; x < side; x++) printf "%s", (x != y && x != y + 1 && x != y - 1 && rand() < 0.1) ? "@" : "."
            print ""
        }
    }' >input.map
}

generate_typical_mesh() { [[ -e typical.obj ]] || { generate_mesh 300000 && mv input.obj typical.obj; }; }

# Prints the row named $1. For each of the sizes $2, it runs the generator $3, and then times `alberti` with the remaining
# arguments, in which `SIZE` stands for the size and `LAST` for one less.
print_row() {
    local name=$1 sizes=$2 generator=$3 size arguments
    printf '| %s | %s |' "$name" "${sizes// /; }"
    for size in $sizes; do
        "$generator" "$size"
        arguments=("${@:4}")
        arguments=("${arguments[@]//SIZE/$size}")
        arguments=("${arguments[@]//LAST/$((${size%x*} - 1))}")
        for _ in 1 2; do
            start=$EPOCHREALTIME
            /usr/bin/time --output memory --format %M "$binary" "${arguments[@]}" >/dev/null 2>log || { cat log >&2 && exit 1; }
            echo "$start $EPOCHREALTIME $(<memory)"
        done | awk 'NR == 1 || $2 - $1 < time { time = $2 - $1; memory = $3 } END { printf " %.2g s, %d MB |", time, memory / 1000 }'
    done
    echo
}

echo '| Job | Sizes | Small | Typical | Ten times |'
echo '| --- | --- | --- | --- | --- |'
print_row '`info`, OBJ triangles' '200 300000 3000000' generate_mesh info input.obj
print_row '`render`, OBJ triangles' '200 300000 3000000' generate_mesh render input.obj -o output.png
print_row '`render`, shapes' '5 5000 50000' generate_shapes render input.toml -o output.png
print_row '`render`, glass shapes' '5 500 5000' generate_glass render input.toml -o output.png
print_row '`render`, point lights' '1 32 320' generate_lights render input.toml -o output.png
print_row '`render`, pixels' '64x64 1920x1080 6144x3456' generate_typical_mesh render typical.obj --size SIZE -o output.png
print_row 'The same, as JPEG' '64x64 1920x1080 6144x3456' generate_typical_mesh render typical.obj --size SIZE -o output.jpg
print_row 'The same, with depth and normals as EXR' '64x64 1920x1080 6144x3456' generate_typical_mesh \
    render typical.obj --size SIZE -o output.png --depth depth.exr --normals normals.exr
print_row 'GIF turntable at 640×360, frames' '3 20 200' generate_typical_mesh \
    render typical.obj --turntable --frames SIZE --size 640x360 -o output.gif
print_row 'APNG of 30 frames at 640×360, bodies' '5 500 5000' generate_bodies \
    render input.toml --time 0..1 --frames 30 --size 640x360 -o output.apng
print_row '`simulate`, 60 steps, bodies' '5 5000 50000' generate_bodies simulate input.toml --steps 60
print_row '`path` with baking, boxes and spheres' '5 250 2500' generate_level path input.toml --from start --to goal
print_row '`path`, tiles per side' '16 512 1600' generate_map path input.map --from 0,0 --to LAST,LAST

// One invocation for each pixel. The images of a batch lie one after another, along z.

struct Size {
    width: u32,
    height: u32,
}

override radius: i32;

@group(0) @binding(0) var<storage, read> size: Size;
@group(0) @binding(1) var<storage, read> weights: array<f32>;
@group(0) @binding(2) var<storage, read> source: array<f32>;
@group(0) @binding(3) var<storage, read_write> result: array<f32>;

fn index(x: u32, y: u32, image: u32) -> u32 {
    return (image * size.height + y) * size.width + x;
}

// The weighted sum around a pixel, with the weights as they are and transposed.
fn sums(id: vec3<u32>) -> vec2<f32> {
    let side = 2 * radius + 1;
    let last = vec2<i32>(i32(size.width), i32(size.height)) - 1;
    var sum = vec2<f32>();
    for (var row = 0; row < side; row++) {
        for (var column = 0; column < side; column++) {
            let at = vec2<u32>(clamp(vec2<i32>(id.xy) + vec2(column, row) - radius, vec2(0), last));
            let weight = vec2(weights[row * side + column], weights[column * side + row]);
            sum += source[index(at.x, at.y, id.z)] * weight;
        }
    }
    return sum;
}

@compute @workgroup_size(8, 8)
fn convolve(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < size.width && id.y < size.height {
        result[index(id.x, id.y, id.z)] = sums(id).x;
    }
}

@compute @workgroup_size(8, 8)
fn gradient(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < size.width && id.y < size.height {
        result[index(id.x, id.y, id.z)] = length(sums(id));
    }
}

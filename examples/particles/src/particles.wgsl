struct Particle {
    @builtin(position) position: vec4f,
    @location(0) radius: f32,
}

@vertex
fn place(@location(0) at: vec2f) -> Particle {
    return Particle(vec4f(at, 0.0, 1.0), length(at));
}

@fragment
fn colour(particle: Particle) -> @location(0) vec4f {
    return vec4f(mix(vec3f(1.0, 0.85, 0.4), vec3f(0.25, 0.55, 1.0), particle.radius), 1.0);
}

//! Images. The runtime's scenarios go through every format and sampler.

use super::*;

pub const CASES: Cases = cases![as_many_written_as_the_device_says];

/// Two texels side by side.
fn new_image(s: &Session, flags: u64, texels: &[u8; 8]) -> crate::client::Result<Object> {
    let mut format = cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNORM_INT8 };
    let (flags, host) = (flags | CL_MEM_COPY_HOST_PTR, texels.as_ptr().cast_mut().cast());
    create!(s, clCreateImage2D(s.context.raw(), flags, &mut format, 2, 1, 0, host), clReleaseMemObject)
}

fn as_many_written_as_the_device_says(s: &Session) -> Result<()> {
    need(s, "__opencl_c_images")?;
    let count = s.device.info(CL_DEVICE_MAX_WRITE_IMAGE_ARGS)?.value::<u32>().min(8);
    let parameters = String::from_iter((0..count).map(|index| format!(", write_only image2d_t out{index}")));
    let writes = String::from_iter((0..count).map(|index| format!("write_imagef(out{index}, place, mean);")));
    let source = format!(
        "constant sampler_t LINEAR = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
        kernel void k(read_only image2d_t in{parameters}) {{
            float4 mean = read_imagef(in, LINEAR, (float2)(1, 0.5f));
            int2 place = (int2)(1, 0);
            {writes}
        }}"
    );
    let kernel = s.kernel(&s.build(&source, "")?, "k")?;
    let mut images = vec![new_image(s, CL_MEM_READ_ONLY, &[0, 10, 20, 30, 100, 110, 120, 130])?];
    for _ in 0..count {
        images.push(new_image(s, CL_MEM_WRITE_ONLY, &[1; 8])?);
    }
    s.set_args(&kernel, &Vec::from_iter(images.iter().map(Arg::Buffer)))?;
    s.enqueue(&kernel, &Range::new(&[1], &[]))?;
    for image in &images[1..] {
        let (mut texels, origin, region) = ([0u8; 8], [0; 3], [2, 1, 1]);
        let (queue, host) = (s.queue.raw(), texels.as_mut_ptr().cast());
        expect!(
            s,
            clEnqueueReadImage(
                queue,
                image.raw(),
                CL_TRUE,
                origin.as_ptr(),
                region.as_ptr(),
                0,
                0,
                host,
                0,
                null(),
                null_mut()
            )
        );
        assert_eq!(texels, [1, 1, 1, 1, 50, 60, 70, 80]);
    }
    Ok(())
}

//! Runs the C programs beside this file against the shared library. Each run of a scenario has a process of its own,
//! since settings are read once and some scenarios end the process.

mod coverage;
mod model;
mod programs;

use programs::{Settings, compile, layer_for_hosts, library, run};

const PLAIN: Settings = &[];
/// Makes any device move data as a discrete GPU does.
const STAGED: Settings = &[("VULCL_MASK", "unified_memory")];
/// Makes kernels add a bias to their pointers, as on AMD's GPUs.
const BIASED: Settings = &[("VULCL_MASK", "low_addresses")];
/// Lets the host run ahead of the device, as it does of a real GPU.
const DELAYED: Settings = &[("VULCL_DELAY", "300")];
/// Makes kernels reach memory through storage buffers.
const BOUND: Settings = &[("VULCL_MASK", "device_address")];
const BOUND_AND_STAGED: Settings = &[("VULCL_MASK", "device_address,unified_memory")];
const FEW_BUFFERS: Settings = &[("VULCL_LIMITS", "storage_buffers=4,storage_range=4M")];
/// Outlasts any call that does not wait for the device.
const LONG_DELAYED: Settings = &[("VULCL_DELAY", "250000")];
/// Gives any device all the lanes that a GPU has.
const LANES: Settings = &[("VULCL_LANES", "5+2")];
/// Makes lanes overtake each other.
const JITTER: Settings = &[("VULCL_JITTER", "2000")];
const LONG_JITTER: Settings = &[("VULCL_JITTER", "20000")];
const FENCES: Settings = &[("VULCL_MASK", "unified_memory,timeline_semaphore")];
const FORCED: Settings = &[("VULCL_VARIANTS", "force")];
const CHECKED: Settings = &[("VULCL_CHECK", "1")];
const PEDANTIC: Settings = &[("VULCL_PEDANTIC", "1")];
const TWO_DEVICES: Settings = &[("VULCL_DEVICES", "0,0")];
/// The layer keeps memory and threads of its own, and its state does not outlive its static destructors.
const NO_LAYER: Settings = &[("VULCL_VALIDATE", "0"), ("VK_INSTANCE_LAYERS", "")];

macro_rules! fault {
    ($faults:expr) => {
        &[("VULCL_FAULT", $faults)]
    };
}

macro_rules! limit {
    ($size:expr) => {
        &[("VULCL_MEMORY_LIMIT", $size)]
    };
}

macro_rules! posing {
    ($vendor:expr, $expected:expr) => {
        &[("VULCL_POSE_AS", $vendor), ("EXPECTED_ID", $expected)]
    };
}

use {fault, limit};

/// Each scenario runs once for each bracket, with all the settings in it.
macro_rules! scenarios {
    ($($file:ident { $($name:ident: $($settings:expr),+;)* })*) => {$(
        mod $file {
            use std::{path::PathBuf, sync::LazyLock};

            use super::*;

            pub static PROGRAM: LazyLock<PathBuf> =
                LazyLock::new(|| compile(concat!("tests/runtime/", stringify!($file), ".c")));

            $(#[test]
            fn $name() {
                $(run(&PROGRAM, &[stringify!($name)], &$settings);)+
            })*

            #[test]
            fn every_scenario_is_listed() {
                let mut defined: Vec<String> = run(&PROGRAM, &[], &[]).lines().map(String::from).collect();
                defined.retain(|name| ![$(stringify!($name)),*].contains(&name.as_str()));
                assert!(defined.is_empty(), "nothing runs {defined:?}");
            }
        }
    )*};
}

scenarios! {
    transfers {
        first_contents_come_first: [STAGED], [STAGED, DELAYED];
        first_contents_come_first_on_a_busy_device: [STAGED];
        large_transfers: [PLAIN], [STAGED], [TWO_DEVICES], [TWO_DEVICES, STAGED];
        failed_map_changes_nothing: [PLAIN], [STAGED], [TWO_DEVICES];
        read_map_spares_a_write_map: [PLAIN], [STAGED], [TWO_DEVICES];
        maps_with_one_pointer: [PLAIN], [STAGED];
        refused_unmap_changes_nothing: [PLAIN], [STAGED];
        overlapping_write_maps_are_refused: [PLAIN], [STAGED];
        migration_spares_mapped_shared_memory: [TWO_DEVICES], [TWO_DEVICES, STAGED];
    }
    events {
        marker_follows_all_and_holds_nothing: [PLAIN];
        barrier_follows_all_and_holds_all: [PLAIN];
        markers_and_barriers_with_lists_follow_only_those: [PLAIN];
        failure_reaches_dependants: [PLAIN], [STAGED];
        commands_after_a_failure_run: [PLAIN], [STAGED];
        wait_precedes_signal_of_an_exportable_semaphore: [PLAIN];
    }
    children {
        default_queue_is_replaced_and_released: [PLAIN];
        the_queue_waits_for_the_last_descendant: [PLAIN], [STAGED, LANES, JITTER], [TWO_DEVICES], [BOUND];
        a_descendant_fails_its_ancestor: [PLAIN], [STAGED];
        a_child_is_checked: [CHECKED];
        an_endless_chain_stays_flat_and_is_cancelled: [NO_LAYER, &[("VULCL_VARIANTS", "0")]];
        a_child_reads_an_image: [PLAIN];
        a_pipe_is_no_buffer: [PLAIN];
        cursors_wrap: [PLAIN];
    }
    unified {
        each_kind_is_filled_copied_and_computed_on: [PLAIN], [STAGED], [BIASED], [TWO_DEVICES];
        a_kernel_follows_a_list_through_all_kinds: [PLAIN], [STAGED, LANES, JITTER], [CHECKED], [TWO_DEVICES];
        freed_memory_outlasts_a_launch_that_may_reach_it: [PLAIN], [STAGED];
        freed_memory_outlasts_a_replay_that_may_reach_it: [LONG_DELAYED];
        an_idle_command_buffer_keeps_no_freed_memory: [limit!("32M")];
        frees_among_launches_take_linear_room: [NO_LAYER];
        a_blocking_free_waits: [DELAYED];
        allocations_are_known_until_they_are_freed: [PLAIN];
        a_pointer_past_an_allocation_is_reported: [CHECKED];
        each_device_has_its_own_allocations: [TWO_DEVICES], [TWO_DEVICES, STAGED];
        many_small_allocations_take_linear_time: [NO_LAYER], [NO_LAYER, STAGED];
    }
    hints {
        immutable_buffers: [PLAIN], [STAGED];
        an_immutable_image_is_not_mapped_for_writing: [PLAIN];
        local_and_private_memory_start_as_zeros: [PLAIN];
        throttled_queues_work: [PLAIN], [LANES];
    }
    callbacks {
        callbacks_call_opencl: [PLAIN], [STAGED];
        chain_of_event_callbacks: [PLAIN];
        chain_of_destructors: [PLAIN];
        chain_of_builds: [PLAIN];
        chain_of_error_reports: [PLAIN];
        semaphore_in_a_callback: [PLAIN];
        free_function_is_its_commands_work: [PLAIN], [STAGED];
        released_in_flight: [PLAIN], [STAGED];
    }
    pressure {
        out_of_device_memory: [limit!("64M")], [limit!("64M"), STAGED];
        temporaries_held_by_loops: [limit!("64M")];
        temporaries_held_by_reads: [limit!("64M")], [limit!("64M"), STAGED];
        memory_comes_back_from_a_streamed_read: [limit!("32M"), STAGED, DELAYED];
        scratch_is_given_back: [limit!("64M")];
        replays_run_once: [limit!("32M")];
        gated_replays_run_once: [limit!("32M")];
        small_buffers_fill_the_heap: [&[("VULCL_LIMITS", "heap=80M")]];
    }
    faults {
        out_of_host_memory: [fault!("host_memory=1")];
        refused_submission: [fault!("submission=1")], [fault!("submission=/2"), STAGED];
        refused_opening: [fault!("opening=1")], [fault!("opening=1,opening=2"), STAGED, LANES];
        device_opens_after_a_failed_context: [fault!("opening=1,opening=2,opening=3")];
        failed_wait: [fault!("wait=1")], [fault!("wait=/2"), STAGED];
        failed_batch_fails_its_event: [fault!("batch=4")], [fault!("batch=4"), STAGED];
        failed_batch_fails_the_next_read: [fault!("batch=4")], [fault!("batch=4"), STAGED];
        lost_device: [fault!("device_lost=5")], [fault!("device_lost=5"), STAGED],
            [fault!("device_lost=5"), STAGED, LANES, JITTER], [fault!("device_lost=5"), FENCES];
        new_context_after_a_loss: [fault!("device_lost=1")], [fault!("device_lost=5"), STAGED];
        panic: [fault!("panic=1")], [fault!("panic=1"), STAGED];
        long_loop: [PLAIN], [STAGED];
        trap: [PLAIN], [STAGED], [&[("VULCL_CHECK", "1")]];
    }
    batches {
        slow_launches_are_submitted_apart: [PLAIN];
        slow_command_buffer_is_submitted_in_parts: [PLAIN];
    }
    lanes {
        non_blocking_calls_do_not_wait: [STAGED, LONG_DELAYED], [STAGED, LANES, TWO_DEVICES, LONG_DELAYED];
        host_pointer_is_a_hazard: [STAGED, LANES, DELAYED], [STAGED, LANES, JITTER], [FENCES];
        large_copies_have_lanes_of_their_own: [STAGED, LANES, DELAYED];
        priorities_have_lanes_of_their_own: [LANES];
        only_independent_work_leaves_a_busy_lane: [LANES, LONG_DELAYED];
        overtaking_does_not_show_in_events: [STAGED, LANES, LONG_DELAYED];
        user_event_holds_up_no_other_queue: [PLAIN], [STAGED, LANES];
        semaphore_holds_up_no_other_queue: [PLAIN];
        profiled_commands_do_not_overlap: [LANES, LONG_JITTER];
        maps_on_two_queues_end_in_order: [STAGED, LANES, LONG_JITTER];
        only_long_launches_are_cut: [&[("VULCL_WATCHDOG", "200")]], [&[("VULCL_WATCHDOG", "0")]];
    }
    growth {
        markers_take_linear_time: [NO_LAYER];
        maps_take_linear_time: [NO_LAYER], [NO_LAYER, STAGED];
        memory_stays_flat: [NO_LAYER];
        buffer_cost_stays_flat: [NO_LAYER];
    }
    many_kernels {
        // Kernels are listed for all devices together.
        time_is_linear_in_kernels: [TWO_DEVICES];
    }
    error_codes {
        calls_return_only_the_codes_that_they_list: [limit!("1")], [limit!("1"), STAGED];
    }
    lifetime {
        short_lived_kernels_of_many_threads: [PLAIN], [BOUND_AND_STAGED];
        idle: [NO_LAYER], [NO_LAYER, STAGED], [NO_LAYER, STAGED, LANES];
        exit_with_work_queued: [PLAIN], [STAGED], [STAGED, LANES, JITTER];
        exit_keeps_to_its_grace: [NO_LAYER];
        calls_at_exit: [NO_LAYER], [NO_LAYER, STAGED];
        float_controls_stay_the_applications: [PLAIN];
        forks: [PLAIN], [STAGED];
    }
    images {
        sub_groups_move_blocks_of_bytes: [PLAIN];
        every_format: [PLAIN];
        // A device that is reported as a GPU filters in hardware.
        every_sampler: [PLAIN], [&[("VULCL_CPU_AS_GPU", "1")]];
        wild_coordinates: [PLAIN];
        hazards_and_migration: [PLAIN], [STAGED], [TWO_DEVICES];
        misuse: [PLAIN];
    }
    addresses {
        linked_list: [PLAIN], [STAGED], [TWO_DEVICES], [BIASED];
        as_host_pointer: [PLAIN], [STAGED], [BIASED];
        hazards: [PLAIN], [STAGED], [BIASED], [LANES, JITTER];
        misuse: [TWO_DEVICES];
    }
    storage_buffers {
        claims_no_addresses: [BOUND];
        same_buffer_twice: [BOUND], [BOUND, FEW_BUFFERS];
        sub_buffers_compare_as_in_their_parent: [BOUND], [BOUND, FEW_BUFFERS], [BOUND_AND_STAGED, FEW_BUFFERS];
        the_largest_are_not_packed: [BOUND, FEW_BUFFERS];
        too_much_to_pack: [BOUND, FEW_BUFFERS];
        replayed: [BOUND], [BOUND, FEW_BUFFERS];
        pointers_outlast_their_launch: [BOUND], [BOUND, &[("VULCL_CHECK", "1")]];
        stray_access_in_the_pack: [BOUND, FEW_BUFFERS, &[("VULCL_CHECK", "1")]];
    }
    replay {
        mixed_commands: [PLAIN], [STAGED], [TWO_DEVICES];
        updates: [PLAIN], [STAGED], [TWO_DEVICES];
        cost: [NO_LAYER];
    }
    variants {
        same_buffer_twice: [PLAIN], [FORCED], [TWO_DEVICES];
        overlapping_sub_buffers: [PLAIN], [FORCED];
        image_in_an_argument: [PLAIN];
        same_host_memory: [PLAIN];
        pointer_into_an_argument: [PLAIN], [FORCED];
        odd_alignment: [PLAIN], [FORCED];
        vast_buffer: [PLAIN];
        stride_changes_late: [PLAIN], [FORCED];
        offsets: [PLAIN], [FORCED];
        ragged_range: [PLAIN], [FORCED];
        local_size_and_dimensions: [PLAIN], [FORCED];
        local_arguments_move: [PLAIN], [FORCED];
        several_dispatches: [&[("VULCL_LIMITS", "group_count=8")]];
        few_variants_at_most: [PLAIN], [FORCED];
        only_the_general_form: [&[("VULCL_VARIANTS", "0")]], [&[("VULCL_CHECK", "1")]];
        queries_compile_nothing: [PLAIN];
        compiled_ahead: [PLAIN];
        vast_kernel_made_ahead: [PLAIN];
        updated_command_buffer: [PLAIN], [FORCED];
        time_bound_after_recording: [PLAIN];
        hot_kernel: [PLAIN];
        hot_command_buffer: [PLAIN];
        coarsened: [PLAIN], [FORCED];
        interleaved: [PLAIN], [FORCED];
        leaving_while_compiling: [NO_LAYER];
    }
    embedded {
        clean_shutdown: [layer_for_hosts()];
        memory_budget: [layer_for_hosts()];
        slicing: [layer_for_hosts()];
        cancelling: [layer_for_hosts()];
        shared_images: [layer_for_hosts()];
        zeroed_after_reuse: [layer_for_hosts(), &[("VULCL_CHECK", "1")]];
        // Debian's layer can time out in its own bookkeeping when the host signals a semaphore that is waited for.
        waits_on_the_device: [NO_LAYER];
        timelines_are_refused: [layer_for_hosts(), FENCES];
    }
    processes {
        sharing_between_processes: [layer_for_hosts()];
    }
    settings {
        version: [PLAIN], [&[("VULCL_VERSION", "3.0")]];
        dump: [PLAIN];
        pedantic: [PLAIN], [PEDANTIC];
        vendor_id: [posing!("amd", "10000")], [posing!("intel", "10000")], [posing!("nvidia", "10000")],
            [posing!("0x10005", "10005")], [posing!("amd", "1002"), PEDANTIC],
            [posing!("intel", "8086"), &[("VULCL_VENDOR_ID", "hardware")]],
            [posing!("amd", "10de"), &[("VULCL_VENDOR_ID", "nvidia")]];
        printf_buffer: [&[("VULCL_PRINTF_BUFFER", "1K")]];
        mask_raspberry_pi: [&[("VULCL_MASK", "pi4")]], [&[("VULCL_MASK", "pi5")]];
        mask_mali: [&[("VULCL_MASK", "mali")]];
        strict_hides_small_images: [&[("VULCL_MASK", "pi5"), ("VULCL_STRICT", "1")]], [&[("VULCL_MASK", "mali"), ("VULCL_STRICT", "1")]];
        no_claim_of_infinities: [&[("VULCL_MASK", "inf_nan16,inf_nan64")]];
        mask_adreno: [&[("VULCL_MASK", "adreno")]];
        mask_moltenvk: [&[("VULCL_MASK", "moltenvk")]];
        mask_floor: [&[("VULCL_MASK", "floor")]];
    }
    entry_points {
        absent_features: [PLAIN];
        sharing_with_opengl: [PLAIN];
        ordering_of_version_1_0: [PLAIN];
        images_of_version_1_0: [PLAIN];
        timers: [PLAIN];
        launch_queries: [PLAIN];
        recorded_commands: [PLAIN], [STAGED];
        semaphore_queries: [PLAIN];
    }
}

#[test]
fn out_of_host_memory_at_each_allocation() {
    for allocation in 1..=10 {
        for memory in [PLAIN, STAGED] {
            let fault = format!("host_memory={allocation}");
            run(&faults::PROGRAM, &["out_of_host_memory"], &[fault!(&fault), memory]);
        }
    }
}

#[test]
fn the_embedding_example() {
    run(&compile("examples/embed.c"), &[], &[layer_for_hosts()]);
}

#[test]
fn unloading() {
    run(&compile("tests/runtime/unload.c"), &[library().to_str().unwrap()], &[]);
}

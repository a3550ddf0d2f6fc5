//! The time for which Banyan is suspended, as by Ctrl-Z, counts against no limit.

use std::time::Duration;

use crate::support::*;

fn suspend(running: &Running, seconds: u64) {
    running.signal(Signal::STOP);
    std::thread::sleep(Duration::from_secs(seconds));
    running.signal(Signal::CONT);
}

#[test]
fn neither_an_agent_nor_a_check_times_out_for_it() {
    let s = Sandbox::new();
    s.configure("{verify_timeout: 10s, profiles: {builder: {idle_timeout: 10s}}}");
    let latch = Latch::default();
    s.model.queue("builder", [implement("mul").after(&latch), say("Done.")]);
    let check =
        "test -e src/mul.mjs && touch ../checking && until [ -e ../go ]; do sleep 0.1; done";
    let card = with(unit("U1", "mul"), json!({"verify": [["sh", "-c", check]]}));
    let mut running = s.build(&[card], &[]).spawn();

    running.until("the model is asked", || s.model.calls("builder") == 1);
    suspend(&running, 11);
    latch.open();
    running.until("the check runs", || s.exists("../checking"));
    suspend(&running, 11);
    s.write("../go", "");

    running.wait().exits(0);
    assert_eq!(s.model.calls("builder"), 2);
}

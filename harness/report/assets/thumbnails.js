// Small pictures of the games. Each is a play's opening frame, drawn once it is near the screen and has been hashed.

const sighted = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    sighted.unobserve(target);
    drawThumbnail(target).catch(() => {}); // The checks and the viewer say what is wrong.
  }
}, { rootMargin: "4000px" });

async function drawThumbnail(link) {
  const of = log.plays.find(({ run, game }) => run === link.dataset.run && game === link.dataset.game);
  const opening = await loadStep(of, 0);
  if (opening && await standingOf(opening) === "intact") paint(link.firstChild.getContext("2d"), opening.frame);
}

function watchThumbnails(within) {
  for (const link of within.querySelectorAll(".thumbnail")) sighted.observe(link);
}

// The games of the run in the viewer.
function showGames(plays) {
  const gallery = $("games"), listed = plays.length > 1 ? plays.slice(0, 30) : [];
  if (gallery.children.length !== listed.length || gallery.firstChild?.dataset.run !== play.run) {
    gallery.replaceChildren(...listed.map(({ run, game }) => {
      const link = element("a", { className: "thumbnail", href: "#replay", title: game }, element("canvas", { width: SIDE, height: SIDE }));
      Object.assign(link.dataset, { run, game });
      return link;
    }));
    watchThumbnails(gallery);
  }
  for (const link of gallery.children) link.ariaCurrent = link.dataset.game === play.game;
}

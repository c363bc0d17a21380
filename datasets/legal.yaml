format_version: 1
description: >-
  Five conversations about everyday legal matters. They are model-written fiction: the people, firms
  and cases are invented, and nothing here is legal advice.
scripts:
- id: legal_01
  domain: legal
  turns:
  - role: user
    content: >-
      I run a small bakery and we moved out of our old premises in the autumn. The landlord has kept
      the whole deposit and now wants more money on top for repairs. I was up at four making rye, so
      forgive me if this comes out in the wrong order. Can you help me work out a reply?
  - role: assistant
    content: >-
      Of course, and any order will do. We need to establish what the lease required of you, what
      state the shop was in when you arrived, and what state it was in when you left. I can help you
      organise that and draft a letter, though a local solicitor should read it before it goes. Who
      is making the claim, and what have they sent?
  - role: user
    content: >-
      My landlord is a company called Harrowgate Mills. They sent a long table headed Schedule of
      Dilapidations, with a price against every line. It covers the floor, the ceiling, the
      extraction flue, redecoration and, for some reason, the letterbox. The covering note gives me
      28 days to respond.
    facts: [{id: F1, text: "My landlord is a company called Harrowgate Mills."}]
  - role: assistant
    content: >-
      That is the usual document at the end of a commercial lease. Treat it as an opening position,
      since these schedules are often written generously and settled for much less. Put the deadline
      in your diary, and do not agree to any item over the phone in the meantime. Do you have the
      signed lease? The parts that matter are normally headed repair, decoration, alterations and
      yielding up.
  - role: user
    content: >-
      Found it, under the flour invoices. Clause 9 says I must keep the premises in good repair, but
      in no better state than is shown in the photographs annexed. Clause 11 says I have to paint in
      the final year. I can't see anything about yielding.
  - role: assistant
    content: >-
      The words about the photographs are very useful. Without them, a promise to keep a building in
      good repair can mean fixing things that were already broken when you arrived. With them, the
      starting condition sets a ceiling on what you owe. The painting clause is separate and may
      apply however good the walls looked. Try the last few pages for a heading such as end of the
      term, and check that the photographs really are attached.
  - role: user
    content: >-
      They are, all 22 of them, though they're grainy. You can see cracked quarry tiles by the back
      door and a brown stain on the ceiling about the size of a dustbin lid. Those are the very same
      tiles they want me to replace. I used to warn every new Saturday girl not to trip on them.
  - role: assistant
    content: >-
      Then make a simple comparison for each item: their description, the matching photograph from
      the start, and any picture you took on leaving. If the colour originals still exist, ask for
      them, because a photocopy can hide a hairline crack. Be honest with yourself about whether the
      damage spread while you were there. Conceding a few tiles will make the rest of your answer
      more believable.
  - role: user
    content: >-
      A few did go when we dragged the mixer out. It weighs as much as a pony. The deposit I paid at
      the start of the lease was 6,740 pounds. It was most of what my aunt left me, which is
      probably why I can't think about this calmly.
    facts: [{id: F2, text: "The deposit I paid at the start of the lease was 6,740 pounds."}]
  - role: assistant
    content: >-
      That would make it hard for anyone. Look for a separate rent deposit deed, which should say
      where the money is held, when the landlord can draw on it, and how soon the balance has to be
      returned. Business deposits generally lack the statutory protection that residential ones
      have, so the wording matters. Ask for a statement of the account, including interest and any
      withdrawals.
  - role: user
    content: >-
      There is a deed. It says they have to tell me in writing before taking anything out, and they
      never did. Does that mean I win?
  - role: assistant
    content: >-
      Not by itself, I'm afraid. It may put them in breach of the deed, which is worth pointing out,
      but any valid repair claim would survive and could be set against what they owe you. Think of
      it as a good reason for them to negotiate. Now tell me about the flue, since that is often the
      most expensive line for a food business.
  - role: user
    content: >-
      It is, by miles. We put it in ourselves in 2017, with their written permission. It goes up the
      back wall and past the window of the flat upstairs. They want it taken down and the brickwork
      made good, with scaffolding for a fortnight. The man who installed it did the whole job off a
      tower in two days.
  - role: assistant
    content: >-
      Read the permission closely. Some licences require you to remove an alteration automatically,
      while others require it only if the landlord gives notice before the lease ends. If yours is
      the second kind and no notice came, the item may fall away altogether. Either way, ask your
      installer for a written quotation for removal. A real price from someone who knows the wall is
      a strong answer to an estimate made at a desk.
  - role: user
    content: >-
      It says "if reasonably required by the landlord". Nobody required anything until this table
      turned up. And here's the funny part: I walked past last week and the flue is still there,
      with steam coming out of it. Somebody is already trading from the place.
  - role: assistant
    content: >-
      That could matter a great deal. In England, damages for disrepair are generally capped at the
      loss in value of the landlord's interest, and a claim for undoing alterations also has to
      reflect a real loss. If the shop was let again quickly to somebody who wanted the extraction,
      it is difficult to say your flue cost them anything. Take a dated photograph from the
      pavement, and ask in your letter which of the listed works have actually been done.
  - role: user
    content: >-
      And the letterbox? They want 140 pounds for it.
  - role: assistant
    content: >-
      Ask what is supposed to be wrong with it. Small items get added because they are easy to list,
      and they tend to be the first to disappear in a negotiation. Answer it all the same, since a
      line left blank can look like a line admitted. I would add three columns to their table:
      whether you accept the breach, what work you think is really needed, and what you say that
      work would cost. Where the answer is nothing, give the reason in a few words and the number of
      the photograph. When you have finished, the total of your last column is the figure you
      negotiate from.
  - role: user
    content: >-
      I'll go tomorrow after the school rush. My husband thinks I should march in and ask the new
      people what rent they're paying. He also thinks I should put the whole story on the bakery's
      Facebook page, where we have about 3,000 followers who would be delighted to be outraged.
  - role: assistant
    content: >-
      A friendly conversation with the new occupiers does no harm, so long as you say who you are
      and accept that they may not want to talk. I would leave Facebook alone. A post written in
      anger can contain a statement you cannot prove, and it makes a quiet compromise more
      embarrassing for the other side. Did anyone inspect the shop with you on the day you left?
  - role: user
    content: >-
      Yes, for about ten minutes, mostly while looking at his phone. The surveyor who did the final
      inspection was Tobias Renwick. He said it was cleaner than most kitchens he sees and took a
      cinnamon bun away with him. None of that made it into the paperwork, naturally.
    facts: [{id: F3, text: "The surveyor who did the final inspection was Tobias Renwick."}]
  - role: assistant
    content: >-
      Write down what you remember of that visit now, with the time, who was present and the words
      used, and mark the note with today's date. A passing compliment will not bind the landlord,
      but it sits badly with a charge for deep cleaning. If a member of your staff overheard it, ask
      them to write their own account without looking at yours.
  - role: user
    content: >-
      Marta was there, scrubbing the proving racks. I'll ask her. Now, the painting. I may as well
      confess that we didn't do it.
  - id: checkpoint
    role: assistant
    content: >-
      Then that is the item on which to expect to pay something. Get two quotations from local
      decorators for the work the clause describes, and no more than that. You can still ask whether
      the incoming business repainted in its own colours, which would have wiped out the benefit of
      anything you did. An offer on decoration and the tiles you broke gives them something to
      accept.
  - role: user
    content: >-
      That seems fair. There's also a line for twelve weeks of lost rent while the works are carried
      out, and another for professional fees at 15 percent. Can they really charge me rent for a
      time when someone else is in there paying it?
  - role: assistant
    content: >-
      They would have to show that disrepair actually kept the shop empty, so ask when the new lease
      began and whether it included a rent-free period for repairs. Fees depend on your lease. Many
      allow the reasonable cost of preparing the schedule, but a percentage for supervising building
      work is hard to justify if no building work happened. Request the invoices for both.
  - role: user
    content: >-
      Right. I've been digging through my bag while we talk and found the receipt from handover day.
      We returned the keys to a letting agency in Ottery Lane. I remember because I got a parking
      ticket outside, which felt like the perfect end to the whole affair. The receipt is stamped
      and initialled.
    facts: [{id: F4, text: "We returned the keys to a letting agency in Ottery Lane."}]
  - role: assistant
    content: >-
      Scan it and keep the original somewhere drier than a bakery. It shows when you gave up
      possession, which closes off any suggestion that you stayed on and owe further rent. Put it
      with your final meter readings and the last rent payment. I would arrange the file by date and
      number the pages, so that whoever advises you spends their time on the argument.
  - role: user
    content: >-
      One thing that frightens me. The lease is in my own name, because I was a sole trader back
      then and only formed the limited company in 2020. Does that mean they can come after me
      personally? We have a mortgage and two children who eat like horses.
  - role: assistant
    content: >-
      If the lease was never transferred, then yes, any liability is probably yours personally. But
      nobody can take anything on the strength of a schedule. They would need to bring a claim,
      prove it and obtain a judgment that you then failed to pay. Mention the point to your adviser,
      and sign your letters in your own name.
  - role: user
    content: >-
      Can you give me the opening of the letter? I want to sound like someone who has read the
      lease, but not like someone pretending to be a barrister. When I try, it comes out either as
      grovelling or as a declaration of war.
  - role: assistant
    content: >-
      Try this: "Thank you for your schedule. I have compared it with the lease and the photographs
      annexed to it, and my comments on each item are enclosed. Several items describe defects that
      existed before my tenancy began. The premises also appear to have been let again with the
      extraction system in use. Please confirm which works have been carried out, supply the
      invoices, and provide a statement of the deposit account." Put any offer in a separate letter,
      and ask your adviser about marking it without prejudice.
  - role: user
    content: >-
      Oh, that's much better than mine. Mine began "I was astonished". What happens if they simply
      ignore it, or write back saying pay up? I can't afford a court case, not with butter the price
      it is.
  - role: assistant
    content: >-
      Most of these disputes end in correspondence or at a meeting between surveyors. If yours
      stalls, you could propose mediation, which courts expect both sides to consider seriously.
      Before spending anything, check your business insurance and any trade association membership
      for legal expenses cover. Insurers usually want to hear about a dispute early, and may refuse
      costs that you ran up before telling them.
  - role: user
    content: >-
      I never thought of that, and it turns out we do have it, tucked in behind the freezer
      breakdown section. My legal expenses insurance is with Pellam Mutual. There's a helpline that
      is open until six. I suppose I ring them before I post anything?
    facts: [{id: F5, text: "My legal expenses insurance is with Pellam Mutual."}]
  - role: assistant
    content: >-
      Yes, ring first. Ask whether disputes over a former premises are covered, whether there is an
      excess, and whether they must approve an offer before you make it. Note the name of the person
      you speak to. If their assessment will take a while, send the landlord a short acknowledgement
      saying that a full response is being prepared, so that the deadline does not pass in silence.
  - role: user
    content: >-
      Will do. I've also decided where my line is, so I don't get talked past it when I'm tired. The
      most I will pay to settle the dispute is 1,850 pounds. Anything beyond that and I'd rather
      take my chances with a mediator.
    facts: [{id: F6, text: "The most I will pay to settle the dispute is 1,850 pounds."}]
  - role: assistant
    content: >-
      It is sensible to decide that in advance. Keep it between you and your adviser, open below it,
      and be willing to revisit it once the quotations are in. Any agreement should be in writing,
      cover all claims under the lease, and give a date for returning the balance of your money. For
      today, make the phone call and then get some sleep.
  probes:
  - {question: "What is the name of the company that is the user's landlord?", gold: ["Harrowgate Mills", "Harrowgate"], facts: [F1], category: name}
  - {question: "How much was the deposit that the user paid at the start of the lease?", gold: ["6,740 pounds", "6,740"], facts: [F2], category: amount, after: checkpoint}
  - {question: "Which surveyor carried out the final inspection?", gold: ["Tobias Renwick", "Renwick"], facts: [F3], category: name, after: checkpoint}
  - {question: "In which street is the letting agency where the keys were returned?", gold: ["Ottery Lane", "Ottery"], facts: [F4], category: place}
  - {question: "Which insurer provides the user's legal expenses cover?", gold: ["Pellam Mutual", "Pellam"], facts: [F5], category: name}
  - {question: "What is the most that the user will pay to settle the dispute?", gold: ["1,850 pounds", "1,850"], facts: [F6], category: amount}

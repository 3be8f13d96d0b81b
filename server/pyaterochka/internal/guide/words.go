package guide

import "github.com/kalka-mcp/kalka/server/locale"

// All that set-up says, in the order of a run.
var (
	welcome = locale.Words{
		RU: "Сейчас откроется отдельное окно браузера с сайтом «Пятёрочки». Вы один раз соберёте заказ, а kalka запомнит, как это делается.\n" +
			"Ничего не будет заказано или оплачено. Не нажимайте «Оплатить», пока вас об этом не попросят.\n" +
			"Прервать можно в любой момент (Ctrl-C): та же команда продолжит с того же места.",
		EN: "A separate browser window opens on Pyaterochka's site. You put one order together, and kalka learns how that is done.\n" +
			"Nothing is ordered or paid. Do not press Pay until you are asked to.\n" +
			"You can stop at any time (Ctrl-C): the same command goes on from there.",
	}
	noteResuming = locale.Words{RU: "Продолжаем с того места, где остановились.", EN: "Going on from where set-up was stopped."}
	doLogin      = locale.Words{RU: "Войдите в аккаунт и выберите адрес доставки.", EN: "Log in, and choose your delivery address."}
	doReturn     = locale.Words{
		RU: "Войдите, если сайт попросит, и откройте страницу оформления заказа.",
		EN: "Log in if the site asks, and open the checkout page.",
	}
	doFill = locale.Words{
		RU: "Найдите через поиск и положите в корзину несколько товаров, по одному, пока не наберётся минимальная сумма заказа.",
		EN: "Search for a few products and add them to the cart, one by one, until it is past the minimum order.",
	}
	doEdit = locale.Words{
		RU: "Измените количество одного товара, а другой удалите из корзины. Пропустить: Enter.",
		EN: "Change the quantity of one product, and remove another. Enter skips this.",
	}
	doSlot = locale.Words{
		RU: "Набрав минимальную сумму, перейдите к оформлению и выберите время доставки, не экспресс. Если оно уже выбрано, выберите другое. Если есть только экспресс, выберите его и нажмите здесь Enter.",
		EN: "Once past the minimum, go to checkout and choose a time slot, not express. If one is chosen already, choose another. If there is only express, choose that and press Enter here.",
	}
	doDetails = locale.Words{
		RU: "Укажите свои квартиру, подъезд, этаж и комментарий курьеру. Если они уже указаны, введите их заново. В частном доме нажмите здесь Enter.",
		EN: "Fill in your flat, entrance, floor and a comment for the courier. If they are there already, enter them again. For a house, press Enter here.",
	}
	doMethod = locale.Words{
		RU: "Выберите, чем будете платить: лучше сохранённой картой. Если она уже выбрана, выберите другой способ, а потом снова её. «Оплатить» пока не нажимайте. Если здесь ничего не изменится, нажмите Enter.",
		EN: "Choose how you will pay, best with a saved card. If it is chosen already, choose another way and then it again. Do not press Pay yet. If nothing happens here, press Enter.",
	}
	doReload = locale.Words{RU: "Обновите страницу оформления. Если здесь ничего не изменится, нажмите Enter.", EN: "Reload the checkout page. If nothing happens here, press Enter."}
	doPay    = locale.Words{
		RU: "Теперь нажмите «Оплатить». kalka задержит этот запрос, и сайт покажет ошибку: так и должно быть.",
		EN: "Now press Pay. kalka holds that request back, and the site shows an error, as it should.",
	}
	doOpenOrder = locale.Words{
		RU: "Войдите, если сайт попросит, и откройте список своих заказов. «Отменить» пока не нажимайте.",
		EN: "Log in if the site asks, and open your orders. Do not press Cancel yet.",
	}
	doCancel = locale.Words{
		RU: "Откройте заказ, который ещё не доставлен, нажмите «Отменить», выберите причину и подтвердите. kalka задержит этот запрос: заказ останется.",
		EN: "Open an order that is under way, press Cancel, choose a reason and confirm. kalka holds that request back, so the order stays.",
	}
	doAgain     = locale.Words{RU: "Хорошо. Повторите это действие на сайте.", EN: "Good. Do that on the site once more."}
	noteSeen    = locale.Words{RU: "  ✓ готово", EN: "  ✓ done"}
	noteNotSeen = locale.Words{
		RU: "kalka этого ещё не видела. Сделайте это в окне браузера или нажмите Enter ещё раз, чтобы идти дальше.",
		EN: "kalka has not seen that yet. Do it in the browser window, or press Enter again to move on.",
	}
	noteNoSlots = locale.Words{
		RU: "Время доставки не выбиралось, поэтому ассистент сможет заказывать только без выбора времени.",
		EN: "No time slot was chosen, so the assistant can order only without one.",
	}
	askAllow = locale.Words{
		RU: "kalka задержала незнакомый запрос. Похоже, это %s. Без него настройка не закончится.\n" +
			"Пропустить его? Если вы нажимали «Оплатить», ответьте «нет».",
		EN: "kalka held back a request that it does not know. It looks like %s, which set-up needs.\n" +
			"Let it through? If you have pressed Pay, answer no.",
	}
	askHouse = locale.Words{
		RU: "kalka не увидела номера квартиры. У вас частный дом?",
		EN: "kalka saw no flat. Is the address a house with no flats?",
	}
	askTotal = locale.Words{
		RU: "Какая сумма к оплате сейчас на странице, вместе с доставкой и сборкой?",
		EN: "Which sum to pay does the page show now, with delivery and packing?",
	}
	askMinimum = locale.Words{
		RU: "Какую минимальную сумму заказа называет сайт? Если её нет, введите 0.",
		EN: "What minimum order does the site state? If it has none, type 0.",
	}
	noneOfThese = locale.Words{RU: "здесь такого нет", EN: "none of these"}
	askPay      = locale.Words{
		RU: "kalka задержала оплату способом «%s» (%s). Деньги не списаны.\n" +
			"Это было ваше нажатие «Оплатить», и именно этим способом?",
		EN: "kalka held back a payment by “%s” (%s). Nothing was charged.\n" +
			"Was that your press of Pay, and with that way to pay?",
	}
	askNewCart = locale.Words{
		RU: "После каждого заказа нужна новая корзина. Ваша уже была, поэтому сайт не показал, как он её создаёт.\n" +
			"Можно kalka будет создавать её так, как сайт делал раньше? Это бесплатно; если не получится, достаточно открыть сайт.",
		EN: "Each order needs a new cart. You had one already, so the site did not show how it starts one.\n" +
			"May kalka start one as the site used to? It costs nothing, and if it fails, opening the site will do.",
	}
	askBrowser = locale.Words{
		RU: "Магазин не принимает запросы не из браузера. Отправлять их из этого браузера? Окно сейчас закроется, поэтому запомните сумму к оплате.",
		EN: "The shop takes no request from outside a browser. Send them from this browser? The window will close, so note the sum to pay.",
	}
	notePreview      = locale.Words{RU: "Вот ваша корзина, как её видит ассистент:", EN: "This is your cart as the assistant sees it:"}
	notePreviewTotal = locale.Words{RU: "  К оплате: %s", EN: "  To pay: %s"}
	askSame          = locale.Words{RU: "На сайте те же товары и та же сумма?", EN: "Does the site show the same goods and the same sum?"}
	noteDone         = locale.Words{
		RU: "Всё настроено. Перезапустите программу с ассистентом и попросите, например: «закажи молоко и хлеб». Товары остались в корзине.\n" +
			"Чтобы ассистент умел и отменять заказы, выполните во время настоящего заказа: %s",
		EN: "All is set up. Restart your client and ask it, say, to order milk and bread. The goods are still in the cart.\n" +
			"For the assistant to cancel orders too, run this while a real one is under way: %s",
	}
	askCancel = locale.Words{
		RU: "kalka задержала запрос (%s). Это была ваша отмена заказа?",
		EN: "kalka held back a request (%s). Was that your cancelling of the order?",
	}
	noteCancelLearned = locale.Words{
		RU: "Теперь ассистент умеет отменять заказы. Этот заказ не отменён.",
		EN: "The assistant can now cancel orders. This one was not cancelled.",
	}
)

// Why a set-up can end early.
var (
	whyClosed = locale.Words{RU: "Окно браузера закрыто.", EN: "The browser window was closed."}
	whyNoCart = locale.Words{
		RU: "kalka не увидела вашей корзины. Войдите, выберите адрес, добавьте товар и откройте корзину.",
		EN: "kalka did not see your cart. Log in, choose the address, add a product and open the cart.",
	}
	whyNoDelivery = locale.Words{
		RU: "kalka не поняла, как сайт выбирает доставку. Выберите другое время, чем выбрано сейчас.",
		EN: "kalka could not tell how the site chooses the delivery. Choose another slot than the one that is chosen now.",
	}
	whyNoFlat = locale.Words{
		RU: "Сайт не отправил номер квартиры. Измените его на странице оформления и сохраните.",
		EN: "The site did not send the flat. Change it on the checkout page, and save it.",
	}
	whySameDetails = locale.Words{
		RU: "Квартира, подъезд или этаж совпадают, и kalka не может их различить. Оставьте повторяющееся поле пустым.",
		EN: "The flat, entrance or floor are the same number, so kalka cannot tell them apart. Leave the repeated one empty.",
	}
	whyNoTotal = locale.Words{
		RU: "В ответе магазина нет суммы к оплате в рублях, которую вы видите. Без неё kalka платить не будет.",
		EN: "The shop's answer does not hold the sum to pay that you see, in roubles. Without it kalka will not pay.",
	}
	whyTwoTotals = locale.Words{
		RU: "kalka не может отличить сумму к оплате от другой такой же, а гадать о деньгах не станет. Может помочь корзина с товаром по скидке и платной доставкой.",
		EN: "kalka cannot tell the sum to pay from another that equals it, and will not guess about money. A cart with a discounted product and a paid delivery may help.",
	}
	whyNoPay = locale.Words{
		RU: "kalka не увидела запроса кнопки «Оплатить». Ничего не оплачено.",
		EN: "kalka did not see the Pay button's request. Nothing was paid.",
	}
	whyNoMethod = locale.Words{
		RU: "kalka не поняла, чем вы платите. Она умеет платить картой, через СБП и SberPay.",
		EN: "kalka could not tell how you pay. It pays by card, SBP and SberPay.",
	}
	whyChoiceHeld = locale.Words{
		RU: "Выбор способа оплаты был задержан, а без него заказ не оформить. Выберите способ на своём шаге и разрешите пропустить запрос.",
		EN: "The choice of a way to pay was held back, and an order needs it. Choose one at its own step, and let the request through.",
	}
	whyNotLearned = locale.Words{
		RU: "Сайт делает это так, как kalka повторить не умеет.",
		EN: "The site does this in a way that kalka cannot repeat.",
	}
	whyNoPreview = locale.Words{
		RU: "kalka не смогла сама посчитать заказ, или корзина пуста.",
		EN: "kalka could not preview the order by itself, or the cart is empty.",
	}
	whyDiffers = locale.Words{
		RU: "kalka видит корзину не так, как сайт, поэтому оплата выключена.",
		EN: "kalka sees the cart otherwise than the site does, so paying is off.",
	}
	whyNoCancel = locale.Words{RU: "kalka не увидела запроса на отмену заказа.", EN: "kalka did not see a request that cancels an order."}
)

var askDetail = map[string]locale.Words{
	"flat":     {RU: "Какой у вас номер квартиры?", EN: "Which of these is your flat?"},
	"entrance": {RU: "Какой у вас подъезд?", EN: "Which of these is your entrance?"},
	"floor":    {RU: "Какой у вас этаж?", EN: "Which of these is your floor?"},
}

// actions words the operations that may be offered, for askAllow.
var actions = map[string]locale.Words{
	opSelect:    {RU: "выбор способа оплаты", EN: "choosing a way to pay"},
	opUpdate:    {RU: "выбор доставки", EN: "setting the delivery"},
	opIntervals: {RU: "запрос времени доставки", EN: "listing the time slots"},
	opRevise:    {RU: "пересчёт корзины", EN: "recalculating the cart"},
	opCreate:    {RU: "создание корзины", EN: "starting a cart"},
	opAdd:       {RU: "добавление товара", EN: "adding a product"},
	opSet:       {RU: "изменение количества", EN: "changing a quantity"},
	opDelete:    {RU: "удаление товара", EN: "removing a product"},
}
